"""Sends outbox messages."""
