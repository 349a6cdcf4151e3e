"""The search index, and retrieval of candidates with their ranking features."""
