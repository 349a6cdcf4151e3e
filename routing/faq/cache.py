"""The answer cache: its protocol, its key, and the rules for which verified answers are reused."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from knowledge.query import SearchHit
from routing.decision import QuestionResult
from routing.faq.composition import compose_outcome
from routing.masking import mask_secrets
from routing.request import Request
from routing.route_choice import RouteChoice

_MAX_MESSAGE_CHARACTERS = 300
"""A longer message usually has personal details and does not recur verbatim."""
_IDENTIFIER_PATTERN = re.compile(r"\d{4}|\d[\d -]{6}|@")


@dataclass(frozen=True, slots=True)
class CachedAnswer:
    text: str
    source_keys: tuple[int, ...]
    language: str
    confidence: float


class AnswerCache(Protocol):
    """Stores answers for the current knowledge version only."""

    async def get_answer(self, key: str) -> CachedAnswer | None: ...

    async def put_answer(self, key: str, answer: CachedAnswer) -> None: ...


def compute_cache_key(request: Request, hits: Sequence[SearchHit], configuration: object) -> str | None:
    """Return the cache key, or None if the answer could be personal or depend on earlier turns or attachments.

    The text must match exactly: with a similarity match, "do not cancel" would get the answer to "cancel".
    """
    text = f"{request.subject}\n{request.text}"
    is_personal = len(text) > _MAX_MESSAGE_CHARACTERS or _IDENTIFIER_PATTERN.search(text) or mask_secrets(text) != text
    if request.history or request.attachments or is_personal:
        return None
    normalized_text = " ".join(text.casefold().split()).rstrip("?!.？！。 ")
    key_parts = (normalized_text, [hit.key for hit in hits], request.caller.role, request.assistant, configuration)
    return hashlib.sha256(repr(key_parts).encode()).hexdigest()


async def load_cached_choice(
    cache: AnswerCache, key: str, request: Request, hits: Sequence[SearchHit]
) -> RouteChoice | None:
    if (cached_answer := await cache.get_answer(key)) is None:
        return None
    hits_by_key = {hit.key: hit for hit in reversed(hits)}
    cited_sources = tuple(hits_by_key[source_key] for source_key in cached_answer.source_keys)
    reason = "The same question was answered before."
    results = (
        QuestionResult(request.text, "answer", reason, cached_answer.text, cited_sources, cached_answer.confidence),
    )
    return RouteChoice("faq", compose_outcome(request, results), results, language=cached_answer.language)


async def store_choice(cache: AnswerCache, key: str, choice: RouteChoice, hits: Sequence[SearchHit]) -> None:
    """Cache `choice` if it is a complete, unsigned answer whose sources are among `hits`, which are part of `key`."""
    is_complete = choice.route == "faq" and {question.action for question in choice.questions} == {"answer"}
    if not (is_complete and choice.outcome) or choice.requester_name:
        return
    source_keys = tuple(hit.key for hit in choice.outcome.cited_sources)
    if {hit.key for hit in hits}.issuperset(source_keys):
        answer = CachedAnswer(choice.outcome.text, source_keys, choice.language, choice.questions[0].confidence)
        await cache.put_answer(key, answer)
