"""Writes raised and lowered text as plain text that cannot be read as part of the adjacent number."""

import re

_CHARACTERS = "0123456789+-−=()"
_SUPERSCRIPT_TABLE = str.maketrans(_CHARACTERS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_SUBSCRIPT_TABLE = str.maketrans(_CHARACTERS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
# Ordinal suffixes, trademarks and symbols mean the same on the baseline.
_UNAMBIGUOUS_PATTERN = re.compile(r"st|nd|rd|th|er|re|e|ème|o|TM|SM|[\W⁰¹²³⁴-⁹ªº]*")


def format_superscript(text: str) -> str:
    """Return "¹" for "1", and "^(a)" for text that has no superscript characters."""
    marker = text.strip()
    if _UNAMBIGUOUS_PATTERN.fullmatch(marker):
        return text
    if re.search(r"[^\W\d]", marker):
        return text.replace(marker, f"^({marker})")
    return text.translate(_SUPERSCRIPT_TABLE)


def format_subscript(text: str) -> str:
    return text.translate(_SUBSCRIPT_TABLE)
