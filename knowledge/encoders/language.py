"""Selects the English or the multilingual encoder for a text."""

import re
from typing import Literal

from knowledge.languages import detect_language

EncoderLanguage = Literal["english", "multilingual"]

_LATIN_WORD_PATTERN = re.compile(r"[A-Za-z]+")
_NON_LATIN_LETTER_PATTERN = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")


def select_encoder_by_script(text: str) -> EncoderLanguage:
    """Select the English encoder for mostly Latin-script `text`, even if it has a few names in another script."""
    if text.isascii():
        return "english"
    is_non_latin = len(_NON_LATIN_LETTER_PATTERN.findall(text)) > len(_LATIN_WORD_PATTERN.findall(text)) / 2
    return "multilingual" if is_non_latin else "english"


def select_encoder(text: str) -> EncoderLanguage:
    """Select the multilingual encoder if `text` is detected as non-English, and otherwise select by script."""
    return select_encoder_by_script(text) if detect_language(text) in ("en", None) else "multilingual"
