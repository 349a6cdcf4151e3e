"""Approval of write tool calls."""
