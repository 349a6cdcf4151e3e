"""Combines the results of a message's questions into one outcome."""

from collections.abc import Iterable, Sequence

from knowledge.query import SearchHit
from routing.decision import QuestionResult, RoutingOutcome
from routing.memory.text import truncate_text
from routing.request import Request

MAX_QUESTION_COUNT = 5
_MAX_RELATED_COUNT = 3
_MAX_QUESTION_CHARACTERS = 120


def compose_outcome(request: Request, results: Sequence[QuestionResult]) -> RoutingOutcome:
    """Combine the answers in `results`, and hand off if any question can be neither answered nor clarified."""
    if len(results) > MAX_QUESTION_COUNT:
        return RoutingOutcome("handoff", f"The message asks more than {MAX_QUESTION_COUNT} questions.")
    answered_results = [result for result in results if result.action == "answer"]
    unanswered_results = [result for result in results if result.action != "answer"]
    cited_sources = deduplicate_hits(hit for result in answered_results for hit in result.sources)
    may_clarify = request.previous_decisions[-1:] != (("faq", "clarify"),)
    if all(result.action == "clarify" and may_clarify for result in unanswered_results):
        sent_results = answered_results + unanswered_results[:1]
        reason = " ".join(dict.fromkeys(result.reason for result in sent_results))
        return RoutingOutcome(
            "answer" if answered_results else "clarify", reason, _join_texts(sent_results), cited_sources
        )

    reasons = [
        _explain_handoff(result, may_clarify, includes_question=len(results) > 1) for result in unanswered_results
    ]
    if answered_results:
        reasons.insert(0, f"Answered {len(answered_results)} of {len(results)} questions.")
    cited_keys = {hit.key for hit in cited_sources}
    related_sources = deduplicate_hits(
        hit for result in unanswered_results for hit in result.sources if hit.url and hit.key not in cited_keys
    )
    return RoutingOutcome(
        "handoff", " ".join(reasons), _join_texts(answered_results), cited_sources, related_sources[:_MAX_RELATED_COUNT]
    )


def deduplicate_hits(hits: Iterable[SearchHit]) -> tuple[SearchHit, ...]:
    first_by_key: dict[int, SearchHit] = {}
    for hit in hits:
        first_by_key.setdefault(hit.key, hit)
    return tuple(first_by_key.values())


def describe_low_confidence(source: SearchHit) -> str:
    return f"“{source.title}” may answer this, but the match is too uncertain to send without an agent's review."


def _explain_handoff(result: QuestionResult, may_clarify: bool, *, includes_question: bool) -> str:
    is_still_unclear = result.action == "clarify" and not may_clarify
    reason = "The request is still unclear after one clarifying question." if is_still_unclear else result.reason
    question = truncate_text(" ".join(result.question.split()), _MAX_QUESTION_CHARACTERS)
    return f"Not answered: “{question}” {reason}" if includes_question else reason


def _join_texts(results: Sequence[QuestionResult]) -> str:
    return "\n\n".join(dict.fromkeys(result.text for result in results))
