"""Reduces a question to a canonical form that its common paraphrases share."""

import re
from dataclasses import dataclass

from routing.intent.tokenization import extract_topic_terms, normalize_text
from routing.languages.registry import join_pattern_tables, join_patterns

_SYNONYM_PATTERN = re.compile(
    "|".join(
        rf"(?P<{term}>(?<![a-z])(?:{pattern})(?![a-z]))"
        for term, pattern in join_pattern_tables(lambda language: language.topics.synonyms).items()
    )
)
_ANSWER_TYPES = join_pattern_tables(lambda language: language.topics.answer_types)
_QUALIFIER_PATTERN = re.compile(rf"\d+|(?<=[a-z] )[A-Z]\w+|{join_patterns(lambda language: language.topics.negation)}")


@dataclass(frozen=True, slots=True)
class CanonicalQuestion:
    topic: frozenset[str]
    answer_type: str | None
    qualifiers: frozenset[str]
    """Names, numbers and negations."""


def canonicalize_question(text: str) -> CanonicalQuestion:
    canonical_text = _SYNONYM_PATTERN.sub(lambda match: f" {match.lastgroup} ", normalize_text(text))
    answer_type = next((name for name, pattern in _ANSWER_TYPES.items() if re.search(pattern, canonical_text)), None)
    return CanonicalQuestion(
        extract_topic_terms(canonical_text), answer_type, frozenset(_QUALIFIER_PATTERN.findall(text))
    )
