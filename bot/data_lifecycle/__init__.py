"""Export, backup, restore, retention and erasure."""
