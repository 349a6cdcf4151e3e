"""Routing with only the local encoders, which answers only matches that are safe without a chat model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from routing.decision import QuestionResult, RoutingOutcome
from routing.execution_log import ExecutionLog, ExecutionStep
from routing.faq.composition import MAX_QUESTION_COUNT, compose_outcome, describe_low_confidence
from routing.intent.classifier import IntentClassifier, MessageIntent, is_human_request_subject
from routing.intent.sentences import is_question, parse_body
from routing.intent.signals import is_confirmation, is_negative_feedback, is_repeated_question, is_thanks
from routing.intent.tokenization import extract_topic_terms
from routing.intent.unresolved_issues import needs_individual_answer
from routing.intent.urgency import UrgentCategory, detect_urgent_category
from routing.interpretation.candidates import estimate_retrieval_confidence
from routing.message_search import MessageSearch, QuerySearch, get_referenced_attachment_text
from routing.phrases import PhraseRenderer, format_blockquote
from routing.request import Request
from routing.route_choice import (
    ANSWER_REJECTED,
    GREETING,
    HUMAN_REQUESTED,
    THANKS,
    RouteChoice,
    route_unreadable_attachment,
    route_urgent,
)

_MIN_LIKELY_CONFIDENCE = 0.25
_MIN_CLOSEST_CONFIDENCE = 0.1
"""The minimum confidence for linking the top source. The other sources need `_MIN_LIKELY_CONFIDENCE`."""
_QUESTION_REPEATED = RouteChoice(
    "human", RoutingOutcome("handoff", "The requester repeated a question.", rejects_last_answer=True)
)


@dataclass(frozen=True, slots=True)
class LocalRouter:
    intent_classifier: IntentClassifier
    phrase_renderer: PhraseRenderer

    def choose_route(self, request: Request, search: MessageSearch, execution_log: ExecutionLog) -> RouteChoice:
        """Return the route of `request`, with its outcome unless it is a task or a greeting. Blocking."""
        if category := _detect_request_urgency(request):
            return route_urgent(category)
        intent = self.classify_intent(request, search)
        execution_log.add_step(ExecutionStep("intent", f"Classified as {intent.route}: {intent.reason}"))
        if intent.route == "human":
            return HUMAN_REQUESTED
        if choice := _route_complaint(request) or route_unreadable_attachment(request):
            return choice
        if is_task_continuation(request):
            return RouteChoice("task")
        if intent.route == "chat":
            return THANKS if intent.is_thanks else GREETING
        if intent.tool and intent.is_confident:
            return RouteChoice("task")

        results = tuple(self._answer_question(request, query_search) for query_search in search.questions)
        matches_entries = all(result.action == "answer" and result.sources[0].is_faq for result in results)
        follows_task = request.last_route == "task" and results[0].action != "answer"
        if not matches_entries and (intent.route == "task" or follows_task):
            return RouteChoice("task")
        if search.has_too_many_questions:
            return RouteChoice(
                "faq", RoutingOutcome("handoff", f"The message asks more than {MAX_QUESTION_COUNT} questions.")
            )
        return RouteChoice("faq", compose_outcome(request, results), results, search.questions[0].result.threshold)

    def classify_intent(self, request: Request, search: MessageSearch) -> MessageIntent:
        """Return the intent of the text and subject of `request`. Blocking."""
        intent, query = self.intent_classifier.classify_message(request.text), search.questions[0].query
        if intent.route == "chat" and query.text != request.text:
            # The question is in the subject, the attachment or the thread.
            return self.intent_classifier.classify_message(query.text)
        if intent.route != "human" and is_human_request_subject(request.subject):
            return MessageIntent("human", "the subject asks for a person")
        if query.subject and intent.route != "human":
            # "Cancel order 1234", and then a body that only gives the reason.
            subject_intent = self.intent_classifier.classify_message(query.subject)
            if subject_intent.tool and subject_intent.is_confident and not intent.tool and not is_question(query.text):
                return subject_intent
        return intent

    def _answer_question(self, request: Request, search: QuerySearch) -> QuestionResult:
        query, retrieval = search.query, search.result
        related_sources = tuple(
            hit
            for rank, hit in enumerate(retrieval.hits)
            if estimate_retrieval_confidence(hit, retrieval)
            >= (_MIN_LIKELY_CONFIDENCE if rank else _MIN_CLOSEST_CONFIDENCE)
        )
        is_likely = retrieval.confidence >= _MIN_LIKELY_CONFIDENCE
        reason = describe_low_confidence(related_sources[0]) if is_likely else "The search found no likely match."
        result = QuestionResult(query.text, "handoff", reason, sources=related_sources, confidence=retrieval.confidence)
        if not retrieval.is_answerable:
            if retrieval.ambiguous_hits:
                text = self._format_options([hit.title for hit in retrieval.ambiguous_hits], request.language)
                return replace(result, action="clarify", reason="Several FAQ entries fit about equally.", text=text)
            if not (extract_topic_terms(f"{query.subject} {query.text}") or query.history or request.attachments):
                text = self.phrase_renderer.render_phrase("tell_me_more", request.language)
                return replace(result, action="clarify", reason="The message names no topic.", text=text)
            return result

        best_hit = retrieval.hits[0]
        message = f"{query.subject}\n\n{query.text}".strip()
        if needs_individual_answer(message, best_hit.passage.text, retrieval.matches[best_hit.key].source.questions):
            return replace(result, reason="It is about the requester's own case, which the knowledge does not cover.")
        result = replace(result, action="answer", sources=(best_hit,))
        if best_hit.is_faq:
            return replace(result, reason="It matches an FAQ entry.", text=best_hit.passage.text)
        introduction = self.phrase_renderer.render_phrase("quoting", request.language, title=best_hit.title)
        text = f"{introduction}\n\n{format_blockquote(best_hit.passage.text)}"
        return replace(
            result, reason="It matches a passage, which is quoted because no model wrote an answer.", text=text
        )

    def _format_options(self, titles: Sequence[str], language: str) -> str:
        options = "\n".join(f"{number}. {' '.join(title.split())}" for number, title in enumerate(titles, 1))
        return f"{self.phrase_renderer.render_phrase('which_one', language)}\n\n{options}"


def _detect_request_urgency(request: Request) -> UrgentCategory | None:
    referenced_text = get_referenced_attachment_text(request)
    other_texts = [] if referenced_text else [attachment.text for attachment in request.attachments if attachment.text]
    return detect_urgent_category(f"{request.subject}\n\n{request.text}\n\n{referenced_text}".strip(), other_texts)


def _route_complaint(request: Request) -> RouteChoice | None:
    if not request.was_answered:
        return None
    if is_negative_feedback(request.text):
        return ANSWER_REJECTED
    # The history also has messages that the bot observed and did not answer.
    answered_texts = [
        turn.text for turn, reply in pairwise(request.history) if (turn.role, reply.role) == ("user", "assistant")
    ]
    is_repeated = request.previous_decisions[-1] == ("faq", "answer") and is_repeated_question(
        request.text, answered_texts
    )
    return _QUESTION_REPEATED if is_repeated else None


def is_task_continuation(request: Request) -> bool:
    """Return whether `request` replies to a pending task. "Thanks, I'll send it back" does, but "Thanks" does not."""
    if request.last_route != "task" or request.previous_decisions[-1][1] == "answer":
        return False
    return is_confirmation(request.text) or parse_body(request.text).has_plans or not is_thanks(request.text)
