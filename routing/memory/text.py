"""Sentence splitting, quote removal and truncation."""

import re

from routing.languages.registry import join_patterns

_SENTENCE_END_PATTERN = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_FORWARD_HEADER_PATTERN = re.compile(
    rf"^[ \t-]{{0,20}}{join_patterns(lambda language: language.mail.forward_header)}",
    re.IGNORECASE | re.MULTILINE,
)


def split_into_sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END_PATTERN.split(text) if (sentence := part.strip())]


def strip_quoted_text(text: str) -> str:
    """Return `text` without quoted lines and forwarded messages, which have another author."""
    lines = _FORWARD_HEADER_PATTERN.split(text, maxsplit=1)[0].splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith(">"))


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
