"""Typed records, extracted from conversations and filed by customer and project."""
