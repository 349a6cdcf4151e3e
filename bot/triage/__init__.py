"""Classifies each conversation after its reply, and applies the configured rules."""
