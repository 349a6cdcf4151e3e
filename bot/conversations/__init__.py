"""Conversations, transcripts, runs, queued replies and access control."""
