"""Stores inbound events before a channel acknowledges them."""
