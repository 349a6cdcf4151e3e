"""Validates the long-term facts that a model proposes to store."""

import re

from routing.languages.registry import join_patterns
from routing.masking import mask_secrets
from routing.memory.text import strip_quoted_text
from routing.request import RequesterFact

# An allowlist, so that a fact name cannot inject an instruction into later conversations.
FACT_NAMES = (
    "preferred_name",
    "language",
    "time_zone",
    "company",
    "product",
    "size",
    "contact_preference",
    "delivery_preference",
    "payment_preference",
    "accessibility_need",
)
MAX_FACT_CHARACTERS = 120

_SECRET_PATTERN = re.compile(
    r"\[secret\]|\[card ending|\d{3}-\d\d-\d{4}|\d{15}|"
    + join_patterns(lambda language: language.secrets.sensitive_term),
    re.IGNORECASE,
)


def can_store_fact(fact: RequesterFact, message: str) -> bool:
    """Return whether `fact` is no secret and appears in the requester's own, unquoted text in `message`."""
    value = _normalize_text(fact.value)
    # Matching against the masked message also rejects a secret that was copied without its label.
    requester_text = _normalize_text(mask_secrets(strip_quoted_text(message)))
    return 0 < len(value) <= MAX_FACT_CHARACTERS and value in requester_text and not _SECRET_PATTERN.search(value)


def _normalize_text(text: str) -> str:
    return " ".join(text.casefold().split())
