"""Compares two texts lexically, without a model. Use it only where a human reviews the result."""

from difflib import SequenceMatcher

import regex

from knowledge.languages import detect_language
from knowledge.search.terms import extract_terms
from routing.verification.addresses import remove_addresses
from routing.verification.drafts import AnswerDraft, check_draft
from routing.verification.numbers import find_spelled_integers, find_unsupported_numbers
from routing.verification.quotes import split_sentences

MAX_NEW_TERM_SHARE = 0.75
MAX_NEGATION_TOKENS = 2

_TOKEN_PATTERN = regex.compile(r"\p{Han}|[^\W\p{Han}]+")


def adds_or_contradicts(text: str, original_text: str) -> bool:
    """Return whether `text` has a link, number or sentence that `original_text` lacks, or may negate it."""
    spelled_numbers = " ; ".join(map(str, find_spelled_integers(text, detect_language(text) or "en")))
    known_terms = set(extract_terms(original_text))
    sentence_terms = (set(extract_terms(sentence)) for sentence in split_sentences(text))
    return bool(
        check_draft(AnswerDraft(text, (original_text,)))
        or find_unsupported_numbers(
            f"{remove_addresses(text)} ; {spelled_numbers}", original_text, allows_implicit=False
        )
        or any(len(term_set - known_terms) > max(1, MAX_NEW_TERM_SHARE * len(term_set)) for term_set in sentence_terms)
        or _may_negate(text, original_text)
    )


def _may_negate(text: str, original_text: str) -> bool:
    """Return whether the texts differ by a short word or an affix, such as "not", "cannot" or "invalid"."""
    tokens, original_tokens = (
        _TOKEN_PATTERN.findall(regex.sub("['’]", "", item.casefold())) for item in (text, original_text)
    )
    edits = SequenceMatcher(None, tokens, original_tokens, autojunk=False).get_opcodes()
    # The last edit has no shared wording after it, so it only extends or shortens the text.
    for operation, start, end, original_start, original_end in edits[:-1]:
        shorter_tokens, longer_tokens = sorted(
            (tokens[start:end], original_tokens[original_start:original_end]), key=len
        )
        if operation == "equal" or len(longer_tokens) > MAX_NEGATION_TOKENS:
            continue
        short_text, long_text = sorted((" ".join(shorter_tokens), " ".join(longer_tokens)), key=len)
        if short_text in long_text and set(extract_terms(short_text)) != set(extract_terms(long_text)):
            return True
    return False
