"""Language-specific patterns: one data-only module per language, named by its ISO 639-1 code."""
