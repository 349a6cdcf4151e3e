"""Composes channels, routing and knowledge into the application: storage, pipeline, hand-offs, web and CLI."""
