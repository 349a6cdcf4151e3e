"""Extracts the references, names and constraints that stay in the prompt however long the conversation is."""

import re
from collections.abc import Iterator, Sequence

from knowledge.query import ConversationTurn
from routing.languages.registry import LANGUAGES, compile_patterns, join_patterns
from routing.masking import mask_secrets
from routing.memory.text import split_into_sentences, strip_quoted_text
from routing.request import RequesterFact

_MAX_FACTS_PER_END = 8
_MAX_CONSTRAINT_CHARACTERS = 300
_REFERENCE_TYPES = {
    word: kind for language in LANGUAGES.values() for word, kind in language.facts.reference_types.items()
}
# Only a word in Latin letters needs a word boundary.
_REFERENCE_PATTERN = re.compile(
    rf"(?:(?:\b|(?![a-z]))(?P<kind>{'|'.join(_REFERENCE_TYPES)})"
    rf"(?: ?{join_patterns(lambda language: language.facts.reference_infix)}){{0,2}}[ :：]{{0,3}}|(?<![\w#])(?=#))"
    r"(?P<value>#?(?=[A-Z_-]{0,20}\d)[A-Z0-9][A-Z0-9_-]{2,40})",
    re.IGNORECASE | re.ASCII,
)
_EMAIL_ADDRESS_PATTERN = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}", re.ASCII)
_NAME_PATTERN = compile_patterns(lambda language: language.facts.requester_name)
_CONSTRAINT_PATTERN = compile_patterns(lambda language: language.facts.constraint, re.IGNORECASE)


def extract_pinned_facts(history: Sequence[ConversationTurn]) -> list[RequesterFact]:
    """Return references, then constraints, each in message order. They are unverified and prove no identity."""
    facts_by_value: dict[str, RequesterFact] = {}
    for turn in history:
        if turn.role == "user":
            for fact in _extract_facts(mask_secrets(strip_quoted_text(turn.text))):
                facts_by_value.setdefault(fact.value.lstrip("#").casefold(), fact)
    constraints = [fact for fact in facts_by_value.values() if fact.name == "constraint"]
    references = [fact for fact in facts_by_value.values() if fact.name != "constraint"]
    return [*_take_first_and_last(references), *_take_first_and_last(constraints)]


def _extract_facts(text: str) -> Iterator[RequesterFact]:
    for match in _REFERENCE_PATTERN.finditer(text):
        kind = (match["kind"] or "reference").lower()
        yield RequesterFact(_REFERENCE_TYPES.get(kind, kind), match["value"])
    yield from (RequesterFact("address", address) for address in _EMAIL_ADDRESS_PATTERN.findall(text))
    yield from (RequesterFact("name", "".join(match.groups("")).strip()) for match in _NAME_PATTERN.finditer(text))
    for sentence in split_into_sentences(text):
        if constraint_match := _CONSTRAINT_PATTERN.search(sentence.replace("’", "'")):
            centered_start = constraint_match.start() - _MAX_CONSTRAINT_CHARACTERS // 2
            start = max(0, min(centered_start, len(sentence) - _MAX_CONSTRAINT_CHARACTERS))
            yield RequesterFact("constraint", sentence[start : start + _MAX_CONSTRAINT_CHARACTERS])


def _take_first_and_last(facts: list[RequesterFact]) -> list[RequesterFact]:
    """Return the first facts, which define the task, and the last facts, which may correct it."""
    return facts[:_MAX_FACTS_PER_END] + facts[_MAX_FACTS_PER_END:][-_MAX_FACTS_PER_END:]
