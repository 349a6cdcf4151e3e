"""Chooses a message's route from a qualified chat model's interpretation."""

import asyncio
import re
from dataclasses import replace

from routing.execution_log import ExecutionStep
from routing.faq.composition import compose_outcome
from routing.intent.urgency import URGENT_CATEGORIES, detect_urgent_category
from routing.interpretation.interpreter import MessageInterpreter
from routing.interpretation.prompt import MAX_MESSAGE_CHARACTERS
from routing.interpretation.schema import Interpretation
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

_LANGUAGE_TAG_PATTERN = re.compile(r"([a-z]{2})(?:[-_]\w+)?")


async def choose_route_with_model(interpreter: MessageInterpreter) -> RouteChoice:
    """Interpret the request and return its route. Raise ModelError if no qualified model responds."""
    request = interpreter.request
    interpretation = await interpreter.interpret_message()
    summary = (
        f"Classified as {interpretation.intent}, urgency {interpretation.urgency}, "
        f"language {interpretation.language[:8]}"
    )
    interpreter.execution_log.add_step(ExecutionStep("intent", summary))
    choice = await _choose_route(interpreter, interpretation)
    tag, name = _LANGUAGE_TAG_PATTERN.fullmatch(interpretation.language.strip().lower()), interpretation.name.strip()
    return replace(choice, language=tag[1] if tag else "", requester_name=name if name in request.text else "")


async def _choose_route(interpreter: MessageInterpreter, interpretation: Interpretation) -> RouteChoice:
    request = interpreter.request
    if interpretation.urgency == "none" and (choice := await _check_truncated_text(request)):
        return choice
    if choice := _route_to_human(request, interpretation):
        return choice
    if request.attachments and (choice := await asyncio.to_thread(route_unreadable_attachment, request)):
        return choice
    if interpretation.intent in ("greeting", "thanks") and not interpretation.questions:
        return THANKS if interpretation.intent == "thanks" else GREETING
    if any(tool.name == interpretation.tool for tool in interpreter.tools):
        return RouteChoice("task")

    results = tuple(await interpreter.answer_questions(interpretation))
    if choice := _route_to_human(request, interpreter.interpretations[-1]):
        return choice
    outcome = compose_outcome(request, results)
    is_task = outcome.action != "answer" and (interpretation.intent == "task" or request.last_route == "task")
    return RouteChoice("task" if is_task else "faq", outcome, results, interpreter.scorer.threshold)


def _route_to_human(request: Request, interpretation: Interpretation) -> RouteChoice | None:
    """Return a hand-off for the intents and urgencies that take precedence over any answer."""
    if interpretation.urgency != "none":
        return route_urgent(URGENT_CATEGORIES[interpretation.urgency])
    if interpretation.intent == "not_helped" and request.was_answered:
        return ANSWER_REJECTED
    return HUMAN_REQUESTED if interpretation.intent == "person" else None


async def _check_truncated_text(request: Request) -> RouteChoice | None:
    """Check a long message and attachments for urgency with the local classifier, since the prompt truncates them."""
    is_truncated = len(request.text) > MAX_MESSAGE_CHARACTERS
    file_texts = [attachment.text for attachment in request.attachments if attachment.text]
    if not (is_truncated or file_texts):
        return None
    category = await asyncio.to_thread(detect_urgent_category, request.text if is_truncated else "", file_texts)
    return route_urgent(category) if category else None
