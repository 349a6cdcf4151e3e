"""Detects urgent messages, which are handed off even if the knowledge base has a match."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from routing.decision import Priority
from routing.intent.sentence_classifier import SentenceLabel, SentencePrediction, predict_message, predict_paragraphs
from routing.intent.sentences import parse_body, split_sentences
from routing.intent.tokenization import normalize_text
from routing.languages.registry import compile_patterns, detect_patterns, join_pattern_tables

_MAX_SENTENCES = 128
_MAX_FILE_CHARACTERS = 100_000
_MAX_COURTESY_SENTENCES = 2
_MIN_SCORE = 0.38
_MIN_RATIO_TO_ORDINARY = 0.85
_HYPOTHETICAL_NOTICE_PATTERN = compile_patterns(lambda language: language.notices.hypothetical, re.MULTILINE)
_NOTICE_PATTERNS = join_pattern_tables(lambda language: language.notices.by_category)


@dataclass(frozen=True, slots=True)
class UrgentCategory:
    name: str
    reason: str
    priority: Priority


_CATEGORIES_BY_LABEL: dict[SentenceLabel, UrgentCategory] = {
    "injury": UrgentCategory("injury", "The message reports an injury or a danger.", "P0"),
    "legal": UrgentCategory("legal", "The message threatens or gives notice of legal action.", "P1"),
    "chargeback": UrgentCategory("chargeback", "The message concerns a chargeback or a payment dispute.", "P1"),
    "fraud": UrgentCategory("fraud", "The message reports fraud or misuse of an account.", "P1"),
    "erasure": UrgentCategory("erasure", "The message asks for personal data to be erased.", "P1"),
    "compensation": UrgentCategory("compensation", "The message demands compensation.", "P1"),
}
_LABELS = tuple(_CATEGORIES_BY_LABEL)
URGENT_CATEGORIES: Mapping[str, UrgentCategory] = {
    category.name: category for category in _CATEGORIES_BY_LABEL.values()
}
"""The categories by name, most severe first."""


def detect_urgent_category(text: str, file_texts: Sequence[str] = ()) -> UrgentCategory | None:
    """Return the most severe category in `text` or in `file_texts`, its unreferenced attachments. Blocking."""
    detected_categories = {_get_category(prediction) for prediction in _predict_text(text)}
    for truncated_text in (file_text[:_MAX_FILE_CHARACTERS] for file_text in file_texts):
        detected_categories |= {
            detect_urgent_notice("", truncated_text),
            *map(_get_category, _predict_file(truncated_text)),
        }
    return next((category for category in _CATEGORIES_BY_LABEL.values() if category in detected_categories), None)


def detect_urgent_notice(subject: str, text: str) -> UrgentCategory | None:
    """Return the category of an automated email that reports an open case. News and advice do not match."""
    lines = _HYPOTHETICAL_NOTICE_PATTERN.sub(
        "", "\n".join(map(normalize_text, split_sentences(f"{subject}\n\n{text}")))
    )
    return next(
        (
            category
            for label, category in _CATEGORIES_BY_LABEL.items()
            if re.search(_NOTICE_PATTERNS[label], lines, re.MULTILINE)
        ),
        None,
    )


def _predict_text(text: str) -> list[SentencePrediction]:
    if parse_body(text).sentences:
        return predict_message(text, _LABELS, _MAX_SENTENCES)
    # A short report below thanks may have been parsed as a signature: "gracias\nme hackearon".
    sentences = split_sentences(text)
    return predict_paragraphs([sentences], _LABELS, _MAX_SENTENCES) if len(sentences) <= _MAX_COURTESY_SENTENCES else []


def _predict_file(text: str) -> list[SentencePrediction]:
    """Predict only first-person sentences, where the language marks them, so that a manual's warnings are skipped."""
    first_person = detect_patterns(text).mail.first_person
    sentences = [sentence for sentence in split_sentences(text) if re.search(first_person, normalize_text(sentence))]
    return predict_paragraphs([sentences], _LABELS, _MAX_SENTENCES)


def _get_category(prediction: SentencePrediction) -> UrgentCategory | None:
    """Average the best urgent score and the sum, since a sentence unlike any example scores a little on every label."""
    best_label = max(_LABELS, key=prediction.get_score)
    score = (prediction.get_score(best_label) + prediction.get_score(*_LABELS)) / 2
    ordinary_score = max(prediction.get_score("remark"), prediction.get_score("own_case"))
    return (
        _CATEGORIES_BY_LABEL[best_label] if score >= max(_MIN_SCORE, _MIN_RATIO_TO_ORDINARY * ordinary_score) else None
    )
