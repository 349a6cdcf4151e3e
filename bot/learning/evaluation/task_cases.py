"""Runs task cases through the router. Writes are proposed and never executed."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from bot.container import Container
from bot.dry_run import BatchQuestion, create_caller, read_json_lines
from bot.errors import UserError
from routing.decision import Decision
from routing.tasks.cases import TaskCase, find_case_failures


@dataclass(frozen=True, slots=True)
class TaskCaseResult:
    id: str
    failures: list[str]
    decision: Decision


class _FileTypeProbe(BaseModel):
    expect_calls: object = None


def read_task_cases(path: Path) -> list[TaskCase]:
    """Return the task cases in `path`, or an empty list if it contains labelled questions instead."""
    has_task_cases = any(line.expect_calls is not None for line in read_json_lines(path, _FileTypeProbe))
    return read_json_lines(path, TaskCase) if has_task_cases else []


async def run_task_cases(container: Container, cases: Sequence[TaskCase]) -> AsyncIterator[TaskCaseResult]:
    requests = []
    for case in cases:
        if error := container.config.find_channel_assistant_error(case.assistant):
            raise UserError(f"Case {case.id}: {error}.")
        if not container.gateway.for_assistant(container.config.assistants[case.assistant]).has_tier("strong"):
            raise UserError("Task cases need a model. Set DESKHAND_STRONG_MODEL.")
        question = BatchQuestion(id=case.id, text=case.text, history=case.history)
        requests.append(question.to_request(create_caller(container.config, case.role, case.identity), case.assistant))
    for case, request in zip(cases, requests, strict=True):
        decision = await container.router.route_request(request)
        yield TaskCaseResult(case.id, find_case_failures(case, decision), decision)
