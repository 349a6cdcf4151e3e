"""Task state persisted between turns. A new field needs a default, and renaming one needs a database migration."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from knowledge.query import SearchHit
from routing.decision import WriteResult, WriteStatus
from routing.errors import RoutingError
from routing.request import Caller

ToolCallStatus = WriteStatus | Literal["pending"]

MAX_TURNS = 12
MAX_RESULT_CHARACTERS = 48_000
"""The total size of tool results. Older results are evicted, and the model can repeat the call."""
MAX_REASONING_CHARACTERS = 48_000

_EVICTED_RESULT_MESSAGE = "No longer shown. Call the tool again if you need it."
_WRITE_STATUS_MESSAGES = {
    "rejected": "A person did not approve this, so it was not done. Do not propose it again.",
    "withdrawn": "The asker wrote again before this ran, so it was not done. Propose it again if they still want it.",
    "expired": "Nobody approved this in time, so it was not done.",
    "unknown": "Whether this took effect is unknown. Look it up before you say or do anything about it.",
}


class ToolCallEntry(BaseModel):
    """One tool call and its result."""

    id: str
    tool: str
    arguments: str
    status: ToolCallStatus
    content: str = ""
    refusal: str = ""
    hits: tuple[SearchHit, ...] = ()
    is_record: bool = False
    is_untrusted: bool = False
    is_write: bool = False
    write_id: str = ""
    """The `WriteCall.call_id`, if the call was proposed as a write."""
    label: str = ""
    is_reported: bool = False
    """True once the result has been reported to the requester."""


class TaskRound(BaseModel):
    text: str = ""
    entries: list[ToolCallEntry] = []
    reasoning: str = ""
    """Opaque provider state, which is sent back unchanged and never displayed."""


class TaskTurn(BaseModel):
    request_text: str
    attachment_text: str = ""
    language: str = "en"
    """An ISO 639-1 code."""
    is_one_shot: bool = False
    rounds: list[TaskRound] = []
    model_calls: int = 0
    tokens: int = 0

    @property
    def entries(self) -> list[ToolCallEntry]:
        return [entry for task_round in self.rounds for entry in task_round.entries]

    def drop_reasoning(self) -> None:
        for task_round in self.rounds:
            task_round.reasoning = ""


class TaskState(BaseModel):
    version: Literal[1]
    caller: Caller
    turns: list[TaskTurn] = []
    failures: dict[str, int] = {}
    """The failure count by tool name. A successful call resets that tool's count."""

    @classmethod
    def from_json(cls, state_json: str) -> TaskState:
        try:
            return cls.model_validate_json(state_json)
        except ValidationError:
            raise RoutingError("The stored task_state is corrupt, or from a newer release. Upgrade Deskhand.") from None

    @classmethod
    def for_caller(cls, caller: Caller, state_json: str | None) -> TaskState:
        """Load `state_json`, discarding results that were read for another identity, audience or role."""
        state = cls.from_json(state_json) if state_json else None
        if state is None or (state.caller.identity, state.caller.audience) != (caller.identity, caller.audience):
            return cls(version=1, caller=caller)
        if state.caller.role != caller.role:
            state.caller = caller
            for entry in state.iter_entries():
                _evict_result(entry)
            for turn in state.turns:
                turn.drop_reasoning()  # it may quote what the previous role could read
        return state

    def to_json(self) -> str:
        self.enforce_size_limits()
        return self.model_dump_json(exclude_defaults=True)

    def iter_entries(self) -> Iterator[ToolCallEntry]:
        return (entry for turn in self.turns for entry in turn.entries)

    def apply_write_results(self, results: Sequence[WriteResult]) -> None:
        """Store `results` in their pending entries. The first result is final, so this is idempotent."""
        for result in results:
            for entry in self.iter_entries():
                if entry.write_id == result.call_id and entry.status == "pending":
                    entry.status, entry.refusal = result.status, result.rejection_message
                    entry.content = _WRITE_STATUS_MESSAGES.get(result.status, result.content)
                    entry.is_record = result.status == "success"
                    self.update_failure_counts([entry])

    def mark_pending_unknown(self) -> None:
        """Mark pending writes as unknown. Their results are never applied if an agent took over the conversation."""
        for entry in self.iter_entries():
            if entry.status == "pending":
                entry.status, entry.content = "unknown", _WRITE_STATUS_MESSAGES["unknown"]

    def update_failure_counts(self, entries: Sequence[ToolCallEntry]) -> None:
        """Count at most one failure for `entries`: the model sees no error between the calls of one round."""
        failed_tool = next((entry.tool for entry in entries if entry.status == "error"), None)
        for entry in entries:
            if entry.status == "success" and entry.tool != failed_tool:
                self.failures.pop(entry.tool, None)
        if failed_tool is not None:
            self.failures[failed_tool] = self.failures.get(failed_tool, 0) + 1

    def enforce_size_limits(self) -> None:
        self.turns = [turn for turn in self.turns[:-1] if turn.rounds][1 - MAX_TURNS :] + self.turns[-1:]
        remaining_characters, reasoning_length = MAX_RESULT_CHARACTERS, 0
        for turn in reversed(self.turns):
            for entry in reversed(turn.entries):
                remaining_characters -= (
                    len(entry.content) + len(entry.arguments) + sum(len(hit.passage.text) for hit in entry.hits)
                )
                if remaining_characters < 0 and entry.status != "pending":
                    _evict_result(entry)
            if remaining_characters < 0 and turn is not self.turns[-1]:
                turn.rounds = [
                    task_round for task_round in turn.rounds if any(entry.write_id for entry in task_round.entries)
                ]
                turn.attachment_text = ""
            # Reasoning has its own limit, so that it never displaces results. Providers require the current turn's.
            reasoning_length += sum(len(task_round.reasoning) for task_round in turn.rounds)
            if reasoning_length > MAX_REASONING_CHARACTERS and turn is not self.turns[-1]:
                turn.drop_reasoning()


def _evict_result(entry: ToolCallEntry) -> None:
    entry.hits = ()
    if entry.status in ("success", "empty", "error"):
        entry.content = _EVICTED_RESULT_MESSAGE
