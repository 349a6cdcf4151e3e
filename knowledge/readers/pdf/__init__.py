"""Converts the visible text of a PDF to Markdown."""
