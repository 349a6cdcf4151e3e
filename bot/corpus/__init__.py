"""Stored knowledge: ingested sources, their locations and audiences."""
