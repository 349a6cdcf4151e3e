"""A fault-injection soak test of real `serve` processes, checked only against externally observed behaviour."""
