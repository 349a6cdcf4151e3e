"""Selects the language of a reply."""

from knowledge.languages import detect_language
from routing.phrases.catalog import SOURCE_LANGUAGE
from routing.request import Request


def detect_first_language(*texts: str) -> str:
    """Return the language of the first of `texts` that has a detectable one, or English."""
    return next(filter(None, map(detect_language, texts)), SOURCE_LANGUAGE)


def detect_request_language(request: Request) -> str:
    """Return the language of `request`. Text such as "2" or "ok" gets that of the requester's earlier turns."""
    earlier_texts = (turn.text for turn in reversed(request.history) if turn.role == "user")
    return request.language or detect_first_language(request.text, request.subject, *earlier_texts)
