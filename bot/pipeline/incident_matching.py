"""Decides whether a message reports only the active incident. It is blocking and calls no language model."""

import re

from bot.db.models.controls import Incident
from knowledge.encoders.embedder import get_embedder
from knowledge.encoders.language import EncoderLanguage
from routing.intent.classifier import is_human_request
from routing.intent.sentence_classifier import select_language
from routing.intent.signals import is_negative_feedback
from routing.intent.tokenization import extract_topic_terms, normalize_text
from routing.intent.urgency import detect_urgent_category
from routing.languages.registry import compile_patterns, detect_patterns, join_patterns, join_words
from routing.questions import extract_queries
from routing.request import Request
from routing.router import MAX_REQUEST_CHARACTERS

_MIN_SIMILARITY: dict[EncoderLanguage, float] = {"english": 0.55, "multilingual": 0.62}
_SAME_COMPONENT_BONUS = 0.1
_MIN_TRANSLATION_SIMILARITY = 0.8
_FAILURE_PATTERN = compile_patterns(lambda language: language.incidents.failure)
_INABILITY_PATTERN = compile_patterns(lambda language: language.incidents.inability)
_PROBLEM_PATTERN = compile_patterns(lambda language: language.incidents.problem)
_CLAUSE_BOUNDARY_PATTERN = re.compile(rf"[,.;:!?。]|{join_patterns(lambda language: language.incidents.conjunction)}")
_GENERIC_TOPIC = extract_topic_terms(join_words(lambda language: language.incidents.generic_words))


def matches_incident(incident: Incident, request: Request) -> bool:
    if len(request.text) > MAX_REQUEST_CHARACTERS or any(file.text for file in request.attachments):
        return False  # the text that is not scanned here may be urgent
    phrasings = incident.description.splitlines()
    incident_topic, queries = _extract_topic(incident.description), extract_queries(request.text, request.subject)
    if not all(
        any(_matches_phrasing(query.text, phrasing, incident_topic) for phrasing in phrasings) for query in queries
    ):
        return False
    return not (
        detect_urgent_category(f"{request.subject}\n{request.text}")
        or is_human_request(request.text)
        or (request.previous_decisions and is_negative_feedback(request.text))
    )


def _matches_phrasing(text: str, phrasing: str, incident_topic: frozenset[str]) -> bool:
    """Return whether `text` matches `phrasing`. `incident_topic` holds the terms of all the incident's phrasings."""
    languages = {select_language(text), select_language(phrasing)}
    language: EncoderLanguage = "multilingual" if "multilingual" in languages else "english"
    text_vector, phrasing_vector = (get_embedder(language).embed_texts([part])[0] for part in (text, phrasing))
    similarity, threshold = float(text_vector @ phrasing_vector), _MIN_SIMILARITY[language]
    if not (detect_patterns(text).incidents.problem and detect_patterns(phrasing).incidents.problem):
        return similarity >= _MIN_TRANSLATION_SIMILARITY
    report, description = normalize_text(text), normalize_text(phrasing)
    # To an encoder, "How do I set up the VPN?" is similar to "The VPN is down".
    if _PROBLEM_PATTERN.search(description) and not _PROBLEM_PATTERN.search(report):
        return False
    if not (_FAILURE_PATTERN.search(description) or _INABILITY_PATTERN.search(description)):
        return similarity >= threshold
    clauses = [part for part in _CLAUSE_BOUNDARY_PATTERN.split(report) if _extract_topic(part)]
    failure_topics = [_extract_topic(part) for part in clauses if _FAILURE_PATTERN.search(part)]
    if _extract_topic(phrasing) and any(_extract_topic(phrasing) <= part for part in failure_topics):
        return similarity + _SAME_COMPONENT_BONUS >= threshold
    has_no_other_topic = _extract_topic(text) <= incident_topic | _GENERIC_TOPIC
    if failure_topics and (has_no_other_topic or len(failure_topics) == len(clauses)):
        return similarity >= threshold
    # "I can't pay" reports an outage only if it adds no personal circumstance, as "I can't pay until Friday" does.
    if not _INABILITY_PATTERN.search(report) or _PROBLEM_PATTERN.search(_INABILITY_PATTERN.sub(" ", report)):
        return False
    if len(languages) > 1:  # terms in different languages cannot be compared
        return similarity >= _MIN_TRANSLATION_SIMILARITY
    return has_no_other_topic and similarity >= threshold


def _extract_topic(text: str) -> frozenset[str]:
    return extract_topic_terms(_PROBLEM_PATTERN.sub(" ", normalize_text(text)))
