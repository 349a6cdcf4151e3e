"""Renders the dialects of Markdown that authors write to plain Markdown."""
