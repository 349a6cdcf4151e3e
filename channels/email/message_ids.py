"""Generation and recognition of the Message-IDs of outgoing email."""

from channels.email.addresses import get_domain

ID_HEADER = "X-Deskhand-Id"
"""A header that duplicates the Message-ID, which some providers replace."""


def build_message_id(outgoing_id: str, support_address: str) -> str:
    return f"<deskhand.{outgoing_id}@{get_domain(support_address)}>"


def is_own_message_id(message_id: str, support_address: str) -> bool:
    return message_id.startswith("<deskhand.") and message_id.endswith(f"@{get_domain(support_address)}>")
