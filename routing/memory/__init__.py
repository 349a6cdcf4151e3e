"""Conversation memory for prompts: compacted history and facts about the requester."""
