"""Parsing of raw email into a `Message`. This package performs no I/O."""
