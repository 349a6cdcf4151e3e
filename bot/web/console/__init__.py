"""The agent console. It renders pages and delegates every action to lower layers."""
