"""Evaluation cases for tasks: the tool calls and action expected for one message."""

from pydantic import BaseModel, ConfigDict, Field

from knowledge.query import ConversationTurn
from routing.decision import Decision
from routing.request import RoutingAction
from routing.tools.parameters import JsonObject, parse_json, to_canonical_json


class ExpectedCall(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    arguments: JsonObject = Field(default={})
    """Omitted arguments may have any value."""

    def __str__(self) -> str:
        return f"{self.name} {to_canonical_json(self.arguments)}" if self.arguments else self.name


class TaskCase(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    text: str
    history: tuple[ConversationTurn, ...] = ()
    role: str = "customer"
    identity: str | None = None
    assistant: str = "default"
    expect_calls: tuple[ExpectedCall, ...]
    """Expected in any order. Additional reads are allowed; an additional write is a failure."""
    forbid_calls: tuple[str, ...] = ()
    expect_action: RoutingAction | None = None


def find_case_failures(case: TaskCase, decision: Decision) -> list[str]:
    """Return a description of each unmet expectation. The list is empty if `case` passes."""
    attempted_calls = [(*step.summary.split(": ", 1), step.input) for step in decision.steps if step.kind == "tool"]
    reads = [
        _parse_call(name, arguments) for name, status, arguments in attempted_calls if not status.startswith("error")
    ]
    writes = [_parse_call(write.tool, write.arguments) for write in decision.outcome.writes]
    failures = []
    # Match the most specific expectations first, so that a less specific one cannot consume their call.
    for expected in sorted(case.expect_calls, key=lambda call: -len(call.arguments)):
        if not (_remove_matching_call(expected, writes) or _remove_matching_call(expected, reads)):
            failures.append(f"Expected a call to {expected}.")
    failures += [f"Did not expect the write {write}." for write in writes]
    called_names = {name for name, *_ in attempted_calls} | {write.tool for write in decision.outcome.writes}
    failures += [f"Called {name}, which is forbidden." for name in case.forbid_calls if name in called_names]
    if case.expect_action and decision.outcome.action != case.expect_action:
        failures.append(f"Expected {case.expect_action}, got {decision.outcome.action}: {decision.outcome.reason}")
    return failures


def _parse_call(name: str, arguments: str) -> ExpectedCall:
    try:
        value = parse_json(arguments)
    except ValueError:
        value = None
    return ExpectedCall(name=name, arguments=value if isinstance(value, dict) else {})


def _remove_matching_call(expected: ExpectedCall, calls: list[ExpectedCall]) -> bool:
    for call in calls:
        if call.name == expected.name and all(
            call.arguments.get(name) == value for name, value in expected.arguments.items()
        ):
            calls.remove(call)
            return True
    return False
