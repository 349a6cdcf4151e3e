"""Aggregates for digests and the dashboard."""
