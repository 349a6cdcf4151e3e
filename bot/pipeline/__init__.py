"""Processes each conversation from inbox to outbox, in order and across crashes."""
