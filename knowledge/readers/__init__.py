"""Parsers that convert files and web pages to knowledge sources."""
