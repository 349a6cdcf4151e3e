"""Rendering of outgoing email and delivery over SMTP."""
