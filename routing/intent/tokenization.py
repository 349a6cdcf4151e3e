"""Text normalization and tokenization for the rules and the classifier."""

import unicodedata

import regex

from knowledge.stemming import stem_word
from routing.languages.registry import compile_patterns, join_words

UNSPACED_LETTER_PATTERN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
"""A letter of a script that has no spaces between words."""

_CHARACTERS_PER_UNSPACED_WORD = 4
_TOKEN_PATTERN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W_\p{Han}\p{Hiragana}\p{Katakana}]+(?:'[a-z]+)?")
# Optional in writing: Arabic vowel marks and tatweel, and the dot that casefolding leaves of Turkish "İ".
_REPLACEMENTS = {ord("’"): "'", ord("؟"): "?", 0x307: None, 0x640: None} | dict.fromkeys(range(0x64B, 0x653))
_STOP_WORDS = frozenset(join_words(lambda language: language.topics.stop_words).split())
_STOP_PHRASE_PATTERN = compile_patterns(lambda language: language.topics.stop_phrase)


def normalize_text(text: str) -> str:
    """Return `text` in lower case, with one form of apostrophe, question mark and letter, and single spaces."""
    folded_text = unicodedata.normalize("NFKC", text).casefold()
    return " ".join((folded_text if folded_text.isascii() else folded_text.translate(_REPLACEMENTS)).split())


def split_tokens(text: str) -> list[str]:
    """Return the words of `text`. Each Chinese or Japanese character is a token, and so is each run of Thai."""
    matches: list[str] = _TOKEN_PATTERN.findall(normalize_text(text))
    return matches


def estimate_word_count(text: str) -> int:
    return sum(
        max(len(token) // _CHARACTERS_PER_UNSPACED_WORD, 1) if UNSPACED_LETTER_PATTERN.match(token) else 1
        for token in split_tokens(text)
    )


def extract_topic_terms(text: str) -> frozenset[str]:
    """Return the stems of `text` that are not stop words. "What should I do?" has none."""
    words = (token.partition("'")[0] for token in split_tokens(_STOP_PHRASE_PATTERN.sub(" ", text)))
    return frozenset(stem_word(word) for word in words if word not in _STOP_WORDS)
