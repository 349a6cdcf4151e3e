from enum import StrEnum


class ApiScope(StrEnum):
    """A permission granted to an API token."""

    CONVERSATIONS = "conversations"
    ASSISTANTS = "assistants"
    APPROVALS = "approvals"
    DECIDE = "decide"
    VOUCH = "vouch"
