"""Verifies a task's reply before it is sent: a separate model call extracts its claims, and code checks them."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from pydantic import BaseModel

from knowledge.query import SearchHit
from routing.execution_log import ExecutionLog
from routing.memory.text import truncate_text
from routing.models.chat import ChatMessage
from routing.models.gateway import ModelGateway
from routing.request import Request
from routing.tasks.built_in_tools import format_hit
from routing.tasks.claims import ReplyClaim, find_claim_error
from routing.tasks.state import TaskState, ToolCallEntry
from routing.tools.registry import SEARCH_TOOL_NAME
from routing.verification.addresses import EMAIL_ADDRESS_PATTERN
from routing.verification.drafts import AnswerDraft, check_draft, find_requester_numbers, format_verdict_error
from routing.verification.verifier import build_messages, call_verifier

TASK_VERIFICATION_PROMPT = files("routing.tasks").joinpath("verification.md").read_text(encoding="utf-8")
MAX_REPLY_CHARACTERS = 8000
MAX_DESCRIPTION_CHARACTERS = 400


class TaskVerification(BaseModel):
    claims: list[ReplyClaim]
    fault: str | None = None
    supported: bool
    waits: bool
    passages: list[int] = []


@dataclass(frozen=True, slots=True)
class ReplyVerdict:
    errors: tuple[str, ...]
    waits_for_requester: bool = False
    has_claims: bool = False
    cited_hits: tuple[SearchHit, ...] = ()


@dataclass(frozen=True, slots=True)
class TaskEvidence:
    request: Request
    state: TaskState
    instructions: str
    tool_descriptions: Mapping[str, str]

    @property
    def hits(self) -> tuple[SearchHit, ...]:
        return tuple({format_hit(hit): hit for entry in self.state.iter_entries() for hit in entry.hits}.values())

    @property
    def transforms_input(self) -> bool:
        """Whether the reply is a summary, translation or the like, of which only the claims can be verified."""
        turn = self.state.turns[-1]
        return turn.is_one_shot and all(entry.tool != SEARCH_TOOL_NAME for entry in turn.entries)


async def verify_reply(
    gateway: ModelGateway, reply: str, evidence: TaskEvidence, execution_log: ExecutionLog
) -> ReplyVerdict:
    """Return the verdict on `reply`. Raise ModelError if no verifier model is available."""
    if errors := await asyncio.to_thread(check_reply, reply, evidence):
        return ReplyVerdict(errors)
    messages = await asyncio.to_thread(_build_messages, reply, evidence)
    return evaluate_verification(
        await call_verifier(gateway, messages, TaskVerification, execution_log), reply, evidence
    )


def check_reply(reply: str, evidence: TaskEvidence) -> tuple[str, ...]:
    """Run the checks that need no model: length, links, ids and numbers."""
    if not 0 < len(reply) <= MAX_REPLY_CHARACTERS:
        return (f"The reply is empty, or over {MAX_REPLY_CHARACTERS:,} characters.",)
    if evidence.transforms_input:
        return ()
    # Totals and differences are computed from records, so the verifier checks those.
    has_records = any(entry.is_record for entry in evidence.state.iter_entries())
    return check_draft(_build_draft(reply, evidence), allows_computed_money=has_records)


def evaluate_verification(verification: TaskVerification, reply: str, evidence: TaskEvidence) -> ReplyVerdict:
    errors = [error for claim in verification.claims if (error := find_claim_error(claim, reply, evidence.state))]
    if not (verification.supported or evidence.transforms_input):
        errors.append(format_verdict_error(verification.fault))
    cited_hits = {hit.key: hit for index, hit in enumerate(evidence.hits, start=1) if index in verification.passages}
    return ReplyVerdict(
        tuple(dict.fromkeys(errors)), verification.waits, bool(verification.claims), tuple(cited_hits.values())
    )


def _build_draft(reply: str, evidence: TaskEvidence) -> AnswerDraft:
    request, state = evidence.request, evidence.state
    entries = list(state.iter_entries())
    sources = [evidence.instructions, *evidence.tool_descriptions.values(), *map(format_hit, evidence.hits)]
    sources += [f"{entry.label}\n{entry.refusal}\n{entry.content if entry.is_record else ''}" for entry in entries]
    # The reply may repeat the numbers and email addresses in these, but not their links.
    untrusted_texts = [request.subject, request.caller.identity or "", *(fact.value for fact in request.facts)]
    untrusted_texts += [turn.text for turn in request.history if turn.role == "user"]
    untrusted_texts += [f"{turn.request_text}\n{turn.attachment_text}" for turn in state.turns]
    untrusted_texts += [entry.content for entry in entries if not entry.is_record]
    untrusted_text = "\n".join(untrusted_texts)
    return AnswerDraft(reply, (*sources, *EMAIL_ADDRESS_PATTERN.findall(untrusted_text)), untrusted_text)


def _build_messages(reply: str, evidence: TaskEvidence) -> list[ChatMessage]:
    state = evidence.state
    earlier_count = sum(len(turn.entries) for turn in state.turns[:-1])
    # The constant parts come first, for providers' prompt caching.
    data = {
        "instructions": evidence.instructions,
        "tools": {
            name: truncate_text(text, MAX_DESCRIPTION_CHARACTERS) for name, text in evidence.tool_descriptions.items()
        },
        "calls": [
            _format_call(index, entry, is_earlier=index <= earlier_count)
            for index, entry in enumerate(state.iter_entries(), start=1)
        ],
        "passages": [{"id": index, "text": format_hit(hit)} for index, hit in enumerate(evidence.hits, start=1)],
        "input": state.turns[-1].request_text + state.turns[-1].attachment_text if evidence.transforms_input else "",
        "customer_numbers": find_requester_numbers(_build_draft(reply, evidence)),
        "reply": reply,
    }
    return build_messages(TASK_VERIFICATION_PROMPT, {name: value for name, value in data.items() if value})


def _format_call(index: int, entry: ToolCallEntry, *, is_earlier: bool) -> dict[str, object]:
    call = {
        "id": index,
        "tool": entry.tool,
        "arguments": entry.arguments,
        "write": entry.is_write,
        "earlier_turn": is_earlier,
        "hearsay": entry.is_untrusted,
        "status": entry.status,
        "result": "" if entry.tool == SEARCH_TOOL_NAME and entry.hits else entry.content,
    }
    return {name: value for name, value in call.items() if value}
