"""Dry run: routes questions through the real router without sending or storing anything."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Coroutine, Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from bot.config.loader import Config
from bot.conversations.composer import select_notice_phrase
from bot.errors import UserError, format_validation_error
from knowledge.query import ConversationTurn
from routing.decision import Decision
from routing.phrases import PhraseRenderer
from routing.request import Caller, Request, RouteName, RoutingAction
from routing.router import Router

_MAX_CONCURRENT_JOBS = 8
_ANSWER_DECISION: tuple[RouteName, RoutingAction] = ("faq", "answer")


class BatchQuestion(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str | int
    text: str
    subject: str = ""
    history: tuple[ConversationTurn, ...] = ()
    expect: tuple[str, ...] | None = None
    """The ids of the sources that answer it: empty if none does, and None if the question is unlabelled."""

    def to_request(self, caller: Caller, assistant: str = "default") -> Request:
        decisions = (_ANSWER_DECISION,) * sum(turn.role == "assistant" for turn in self.history)
        return Request(self.text, caller, self.subject, self.history, assistant=assistant, previous_decisions=decisions)


def read_json_lines[T: BaseModel](path: Path, row_type: type[T]) -> list[T]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    rows = []
    for line_number, line in enumerate(lines, 1):
        try:
            if line.strip():
                rows.append(row_type.model_validate_json(line))
        except ValidationError as error:
            example = '{"id": "q1", "text": "…"}'
            raise UserError(
                f"{path}, line {line_number}: {format_validation_error(error)} Each line is like {example}."
            ) from None
    return rows


def read_questions(path: Path) -> list[BatchQuestion]:
    return read_json_lines(path, BatchQuestion)


def create_caller(config: Config, role: str, identity: str | None = None) -> Caller:
    if role not in config.roles:
        raise UserError(f"There is no role {role!r}. Choose from {', '.join(config.roles)}.")
    return Caller(role, config.roles[role].audience, identity)


async def route_questions(
    router: Router, questions: Sequence[BatchQuestion], caller: Caller, assistant: str = "default"
) -> AsyncIterator[tuple[BatchQuestion, Decision]]:
    """Route `questions` concurrently, and yield each with its decision, in input order."""

    async def route_question(question: BatchQuestion) -> tuple[BatchQuestion, Decision]:
        return question, await router.route_request(question.to_request(caller, assistant))

    for first_question in questions[:1]:
        await router.preload_models(first_question.to_request(caller, assistant))
    async for result in run_in_order(map(route_question, questions)):
        yield result


async def run_in_order[T](jobs: Iterable[Coroutine[object, object, T]]) -> AsyncIterator[T]:
    """Run `jobs` with bounded concurrency and yield their results in order. `jobs` is consumed lazily."""
    pending_tasks: deque[asyncio.Task[T]] = deque()
    for job in jobs:
        pending_tasks.append(asyncio.create_task(job))
        if len(pending_tasks) >= _MAX_CONCURRENT_JOBS:
            yield await pending_tasks.popleft()
    while pending_tasks:
        yield await pending_tasks.popleft()


def render_reply(decision: Decision, phrasebook: PhraseRenderer) -> str:
    """Return the text that the requester would receive, without the source list and footer."""
    outcome, language = decision.outcome, decision.language
    paragraphs = [outcome.text]
    if outcome.action == "handoff":
        paragraphs.append(
            phrasebook.render_phrase(select_notice_phrase(outcome.priority, bool(outcome.cited_sources)), language)
        )
        if links := [f"- {hit.title}: {hit.url}" for hit in outcome.related_sources]:
            paragraphs.append("\n".join([phrasebook.render_phrase("related_articles", language), *links]))
    return phrasebook.add_salutation("\n\n".join(filter(None, paragraphs)), decision.requester_name, language)


def serialize_result(question: BatchQuestion, decision: Decision, phrasebook: PhraseRenderer) -> dict[str, object]:
    return {
        "id": question.id,
        "route": decision.route,
        "action": decision.outcome.action,
        "text": render_reply(decision, phrasebook),
        "language": decision.language,
        "confidence": round(decision.confidence, 6),
        "sources": [{"id": hit.id, "title": hit.title, "url": hit.url} for hit in decision.sources],
        "reason": decision.outcome.reason,
        "priority": decision.outcome.priority,
        "model_calls": decision.model_call_count,
        "tokens": decision.token_count,
        "cost_usd": decision.cost_usd,
    }
