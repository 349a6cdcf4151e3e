"""Routing with a chat model, which interprets a message and its sources. Code verifies and scores its proposals."""
