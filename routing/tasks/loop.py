"""The tool-calling loop for one turn of a task. The model chooses the calls; the order of the stages is fixed.

gather   execute reads concurrently
verify   check a write's arguments, permission and preconditions
draft    build the write's plan, or verify the reply against the tool results
confirm  suspend the turn, and return the plan for approval
execute  `TaskRunner.execute_write` executes the write, and the turn resumes with its result
"""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from routing.assistants.prompts import parse_structured_output
from routing.decision import RoutingOutcome, WriteCall
from routing.errors import ModelError
from routing.execution_log import ExecutionStep
from routing.masking import mask_secrets
from routing.memory.text import truncate_text
from routing.models.chat import ChatMessage, ToolCall
from routing.models.gateway import ModelGateway
from routing.phrases import PhraseRenderer
from routing.request import Request
from routing.tasks import writes
from routing.tasks.state import TaskRound, TaskState, TaskTurn, ToolCallEntry
from routing.tasks.transcript import build_task_messages
from routing.tasks.verification import ReplyVerdict, TaskEvidence, verify_reply
from routing.tools.config import TOOL_NAME_PATTERN
from routing.tools.errors import IdentityRequiredError, NeedsPerson
from routing.tools.executor import ToolExecutor, ToolResult, ValidatedCall
from routing.tools.parameters import parse_json, to_canonical_json
from routing.tools.tool import MAX_ARGUMENTS_CHARACTERS, Tool
from routing.verification.quotes import split_sentences

MAX_TOOL_FAILURES = 2
MAX_PARALLEL_CALLS = 12
MAX_REPORTED_ERRORS = 3
_MAX_REASON_CHARACTERS = 600
_QUESTION_MARKS = ("?", "？", "؟")
_CLARIFICATION_REASON = "The task needs more information from the requester."
_DEFERRED_WRITE_MESSAGE = (
    "Not run: it came together with reads. Look at their results, then call it again if it is still right."
)


@dataclass(slots=True)
class TaskLoop:
    request: Request
    state: TaskState
    instructions: str
    offered_tools: Mapping[str, Tool]
    executor: ToolExecutor
    gateway: ModelGateway
    phrasebook: PhraseRenderer
    _correction_messages: list[ChatMessage] = field(default_factory=list)
    _was_corrected: bool = False

    @property
    def _current_turn(self) -> TaskTurn:
        return self.state.turns[-1]

    async def run_turn(self) -> RoutingOutcome:
        try:
            while True:
                self._enforce_limits()
                message = await self._call_model()
                handle_message = self._handle_tool_calls if message.tool_calls else self._handle_reply
                if outcome := await handle_message(message):
                    return outcome
        except NeedsPerson as error:
            reason = truncate_text(mask_secrets(str(error)), _MAX_REASON_CHARACTERS) or "A tool requested a hand-off."
            return RoutingOutcome("handoff", reason, needs_identity=isinstance(error, IdentityRequiredError))

    def _enforce_limits(self) -> None:
        limits = self.executor.policy.assistant.limits
        if sum(self.state.failures.values()) >= MAX_TOOL_FAILURES:
            errors = [
                f"{entry.tool}: {entry.content}" for entry in self.state.iter_entries() if entry.status == "error"
            ]
            raise NeedsPerson(f"Tools failed twice. {' '.join(errors[-1:])}")
        if self._current_turn.model_calls >= limits.rounds:
            raise NeedsPerson(f"The task did not finish within its limit of {limits.rounds} rounds.")
        if self._current_turn.tokens >= limits.tokens:
            raise NeedsPerson(f"The task did not finish within its limit of {limits.tokens:,} tokens.")

    async def _call_model(self) -> ChatMessage:
        self.state.enforce_size_limits()
        messages = (
            await asyncio.to_thread(build_task_messages, self.instructions, self.request, self.state)
            + self._correction_messages
        )
        self._correction_messages = []
        steps = self.executor.execution_log.steps
        start_index = len(steps)
        specs = [tool.spec for tool in self.offered_tools.values()]
        message = await self.gateway.complete_chat(
            "strong", messages, self.executor.execution_log, tools=specs, requires_qualified=True
        )
        self._current_turn.model_calls += 1
        self._current_turn.tokens += sum(step.token_count for step in steps[start_index:])
        return message

    async def _handle_tool_calls(self, message: ChatMessage) -> RoutingOutcome | None:
        calls = message.tool_calls
        if len(calls) > MAX_PARALLEL_CALLS:
            raise NeedsPerson(f"The model made {len(calls)} calls at once; the limit is {MAX_PARALLEL_CALLS}.")
        steps = self.executor.execution_log.steps
        start_index = len(steps)
        # Wait for every call before raising, so that none continues in the background.
        attempts = await asyncio.gather(*map(self._attempt_call, calls), return_exceptions=True)
        self._current_turn.tokens += sum(step.token_count for step in steps[start_index:])  # used by subassistants
        errors = [attempt for attempt in attempts if isinstance(attempt, BaseException)]
        if errors:
            raise next((error for error in errors if not isinstance(error, IdentityRequiredError)), errors[0])
        current_round = TaskRound(
            text=truncate_text(mask_secrets(message.text), _MAX_REASON_CHARACTERS), reasoning=message.reasoning
        )
        self._current_turn.rounds.append(current_round)
        results = [result for result in attempts if isinstance(result, ToolResult)]
        has_read = any(result.is_record or result.is_untrusted or result.hits for result in results)
        proposed_writes = []
        for call, attempt in zip(calls, attempts, strict=True):
            entry = self._create_entry(call)
            if isinstance(attempt, ToolResult):
                entry = entry.model_copy(update={name: getattr(attempt, name) for name in ToolResult.__slots__})
            elif isinstance(attempt, ValidatedCall) and has_read:
                entry.content = _DEFERRED_WRITE_MESSAGE
            elif isinstance(attempt, ValidatedCall) and (
                write := self._prepare_write(entry, attempt, current_round.text)
            ):
                proposed_writes.append(write)
            current_round.entries.append(entry)
        self.state.update_failure_counts(current_round.entries)
        return self._build_approval_outcome(proposed_writes) if proposed_writes else None

    async def _attempt_call(self, call: ToolCall) -> ToolResult | ValidatedCall:
        if tool := self.offered_tools.get(call.name) or self.executor.tools.get(call.name):
            if tool.name not in self.offered_tools and self.executor.policy.is_offered(tool):
                raise NeedsPerson(f"{tool.name} would nest assistants deeper than the limit.")
            return await self.executor.attempt_call(tool, call.arguments or "")
        self.executor.execution_log.add_step(
            ExecutionStep("tool", f"{truncate_text(call.name, 64)}: error (no such tool)", input=call.arguments or "")
        )
        return ToolResult("error", f"There is no such tool. The tools are: {', '.join(self.offered_tools)}.")

    def _create_entry(self, call: ToolCall) -> ToolCallEntry:
        """Return a sanitized entry: providers reject duplicate ids, invalid tool names and malformed arguments."""
        is_new = len(call.id or "") > 0 and all(call.id != entry.id for entry in self.state.iter_entries())
        tool = self.executor.tools.get(call.name)
        try:
            arguments = parse_json((call.arguments or "")[:MAX_ARGUMENTS_CHARACTERS])
        except ValueError:
            arguments = None
        return ToolCallEntry(
            id=call.id if is_new else uuid.uuid4().hex[:9],
            tool=call.name if TOOL_NAME_PATTERN.fullmatch(call.name) else "unknown",
            arguments=to_canonical_json(arguments if isinstance(arguments, dict) else {}),
            status="empty",
            is_write=bool(tool and tool.traits.has_side_effects),
        )

    def _prepare_write(self, entry: ToolCallEntry, validated_call: ValidatedCall, reason: str) -> WriteCall | None:
        tool = self.executor.tools[entry.tool]
        entry.arguments = to_canonical_json(validated_call.arguments)
        previous_writes = [previous for previous in self._current_turn.entries if previous.write_id]
        if any((previous.tool, previous.arguments) == (entry.tool, entry.arguments) for previous in previous_writes):
            entry.content = "Not run: this very call was already made for this message. See its result."
            return None
        if len(previous_writes) >= (max_writes := self.executor.policy.assistant.limits.writes):
            self._current_turn.rounds.pop()  # none of this round's writes is proposed
            raise NeedsPerson(f"The task would make more than its limit of {max_writes} writes for one message.")
        write = writes.build_task_write(tool, validated_call, reason, self.state)
        entry.status, entry.write_id = "pending", write.call_id
        entry.label = writes.format_label(tool, validated_call.arguments)
        permission = "needs approval" if write.needs_approval else "is allowed"
        self.executor.execution_log.add_step(
            ExecutionStep("check", f"Verified {tool.name}, which {permission}", input=write.arguments)
        )
        return write

    def _build_approval_outcome(self, proposed_writes: Sequence[WriteCall]) -> RoutingOutcome:
        pending_write_ids = {write.call_id for write in proposed_writes if write.needs_approval}
        notice = writes.format_pending_notice(
            [entry for entry in self._current_turn.entries if entry.write_id in pending_write_ids],
            self.phrasebook,
            self._current_turn.language,
        )
        reason = f"The model proposes {', '.join(write.tool for write in proposed_writes)}."
        return RoutingOutcome("approval", reason, notice, writes=tuple(proposed_writes))

    async def _handle_reply(self, message: ChatMessage) -> RoutingOutcome | None:
        text = message.text.strip()
        verdict = await self._evaluate_reply(text)
        self.executor.execution_log.add_step(
            ExecutionStep("check", verdict if isinstance(verdict, str) else "The reply agrees with the results.")
        )
        if isinstance(verdict, RoutingOutcome):
            return verdict
        if self._was_corrected:
            raise NeedsPerson(f"No reply passed the checks. {verdict}")
        self._was_corrected = True
        feedback = f"That was not sent. {verdict}\nUse a tool, or reply again with only what the results show."
        self._correction_messages = [
            ChatMessage("assistant", text or "(nothing)", reasoning=message.reasoning),
            ChatMessage("user", f"<check>{feedback}</check>"),
        ]
        return None

    async def _evaluate_reply(self, text: str) -> RoutingOutcome | str:
        """Return the outcome if `text` is accepted, or else the error message for the model."""
        if (schema := self.executor.policy.assistant.output_schema) is not None:
            try:
                return RoutingOutcome("answer", "The output fits its schema.", parse_structured_output(schema, text))
            except ValueError as error:
                return f"The output does not fit its schema: {error}"
        if any(entry.write_id and entry.status != "success" for entry in self._current_turn.entries):
            return await self._extract_questions(text)
        verdict = await self._verify_reply(text)
        if verdict.errors:
            return " ".join(verdict.errors[:MAX_REPORTED_ERRORS])
        if verdict.waits_for_requester and not self._current_turn.is_one_shot:
            return RoutingOutcome("clarify", _CLARIFICATION_REASON, text, cited_sources=verdict.cited_hits)
        return RoutingOutcome(
            "answer",
            "The strong model finished, and its reply passed the checks.",
            text,
            cited_sources=verdict.cited_hits,
        )

    async def _extract_questions(self, text: str) -> RoutingOutcome:
        """Keep only the questions in `text`. A fixed phrase reports the failed write, as verifiers can miss a claim."""
        questions = " ".join(sentence for sentence in split_sentences(text) if sentence.endswith(_QUESTION_MARKS))
        if questions and not self._current_turn.is_one_shot:
            verdict = await self._verify_reply(questions)
            if verdict.waits_for_requester and not (verdict.errors or verdict.has_claims):
                return RoutingOutcome("clarify", _CLARIFICATION_REASON, questions)
        return RoutingOutcome("answer", "A write was not executed successfully, and the requester was notified.")

    async def _verify_reply(self, text: str) -> ReplyVerdict:
        descriptions = {
            name: tool.description for name, tool in self.offered_tools.items() if name in self.executor.tools
        }
        evidence = TaskEvidence(self.request, self.state, self.instructions, descriptions)
        try:
            return await verify_reply(self.gateway, text, evidence, self.executor.execution_log)
        except ModelError as error:
            raise NeedsPerson(f"The reply could not be verified. {error}") from error
