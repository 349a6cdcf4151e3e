"""Metrics, backlog statistics and alerts."""
