"""Detects that a stored answer does not apply: the requester has tried its advice or waited longer than it states."""

import re
from collections.abc import Sequence

from routing.intent.canonicalization import canonicalize_question
from routing.intent.sentences import parse_body
from routing.intent.signals import is_case_specific
from routing.intent.tokenization import extract_topic_terms, normalize_text
from routing.languages.registry import LANGUAGES, compile_patterns, index_words, join_patterns, join_words

_MAX_CHARACTERS = 4000
_CALENDAR_DAYS_PER_BUSINESS_DAY = 7 / 5

_HYPOTHETICAL_PATTERN = compile_patterns(lambda language: language.unresolved_issues.hypothetical)
_NOT_RECEIVED_PATTERN = compile_patterns(lambda language: language.unresolved_issues.not_received)
_FAILURE_PATTERN = compile_patterns(lambda language: language.unresolved_issues.failure)
_NO_IMPROVEMENT_PATTERN = compile_patterns(lambda language: language.unresolved_issues.no_improvement)
_ATTEMPT_PATTERN = compile_patterns(lambda language: language.unresolved_issues.attempt)
_ELAPSED_TIME_PATTERN = compile_patterns(lambda language: language.unresolved_issues.elapsed_time)
_GENERIC_TOPIC = extract_topic_terms(join_words(lambda language: language.unresolved_issues.generic_words))
_NUMBER_INDEXES = index_words(lambda language: language.unresolved_issues.number_words)
_PERIOD_PREFIX = (
    rf"(?<![a-z\d])(\d{{1,3}}|{'|'.join(_NUMBER_INDEXES)})"
    rf"{join_patterns(lambda language: language.unresolved_issues.period_infix)}? ?"
    rf"({join_patterns(lambda language: language.unresolved_issues.business_days)})?"
)
_DAYS_BY_PERIOD = {
    re.compile(f"{_PERIOD_PREFIX}(?:{unit})"): days
    for language in LANGUAGES.values()
    for unit, days in language.unresolved_issues.days_by_unit.items()
}


def needs_individual_answer(text: str, answer: str, phrasings: Sequence[str]) -> bool:
    """Return whether `answer` is too general for `text`. Blocking.

    An FAQ entry with the same kind of case among its `phrasings` was written for that case, and still applies.
    """
    message_text = _HYPOTHETICAL_PATTERN.sub("", normalize_text(parse_body(text).text[:_MAX_CHARACTERS]))
    stated_days = _find_max_days(normalize_text(answer))
    if _find_elapsed_days(message_text) > stated_days and (
        stated_days or not any(_NOT_RECEIVED_PATTERN.search(normalize_text(phrasing)) for phrasing in phrasings)
    ):
        return True
    if _has_remedy_failed(message_text, answer, phrasings):
        return not any(_has_remedy_failed(normalize_text(phrasing), answer, phrasings) for phrasing in phrasings)
    return is_case_specific(text) and not any(map(is_case_specific, phrasings))


def _find_elapsed_days(message_text: str) -> float:
    return (
        _find_max_days(message_text)
        if _NOT_RECEIVED_PATTERN.search(message_text) or _ELAPSED_TIME_PATTERN.search(message_text)
        else 0
    )


def _find_max_days(text: str) -> float:
    return max(
        (
            (int(count) if count.isdecimal() else _NUMBER_INDEXES[count] + 1)
            * days
            * (_CALENDAR_DAYS_PER_BUSINESS_DAY if business_day_marker else 1)
            for period, days in _DAYS_BY_PERIOD.items()
            for count, business_day_marker in period.findall(text)
        ),
        default=0,
    )


def _has_remedy_failed(message_text: str, answer: str, phrasings: Sequence[str]) -> bool:
    if not (_NO_IMPROVEMENT_PATTERN.search(message_text) or _FAILURE_PATTERN.search(message_text)):
        return False
    answer_terms, question_terms = (
        canonicalize_question(text).topic - _GENERIC_TOPIC for text in (answer, " ".join(phrasings))
    )
    if any(
        canonicalize_question(" ".join(attempt)).topic & (answer_terms | question_terms)
        for attempt in _ATTEMPT_PATTERN.findall(message_text)
    ):
        return True
    # "The link has expired": only the answer mentions what failed, and the answer describes no failure.
    failure_text = " ".join(filter(_reports_failure, re.split(r"[.!?。,]", message_text)))
    return bool(
        phrasings and (answer_terms - question_terms) & canonicalize_question(failure_text).topic
    ) and not _reports_failure(normalize_text(answer))


def _reports_failure(text: str) -> bool:
    return bool(_NOT_RECEIVED_PATTERN.search(text) or _FAILURE_PATTERN.search(text))
