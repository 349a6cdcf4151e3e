"""Replays a mailbox or a Slack export, sending nothing, and reports what the bot would have done."""
