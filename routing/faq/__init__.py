"""Composition and caching of answers from the knowledge base."""
