"""Verifies generated or translated answers. Each error is a sentence for the execution log."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from pydantic import BaseModel

from routing.errors import ModelResponseError
from routing.execution_log import ExecutionLog, ExecutionStep
from routing.models.chat import ChatMessage, ModelTier
from routing.models.gateway import ModelGateway
from routing.verification.addresses import find_unsupported_addresses, remove_addresses
from routing.verification.numbers import find_unsupported_numbers, remove_money
from routing.verification.verifier import build_messages, call_verifier

VERIFICATION_PROMPT = files("routing.verification").joinpath("drafts.md").read_text(encoding="utf-8")
MAX_ERROR_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class AnswerDraft:
    text: str
    evidence: tuple[str, ...]
    """Empty for a clarifying question, which must assert nothing."""
    requester_text: str = ""
    """Text whose numbers the draft may repeat. It is not sent to the verifying model."""


class DraftVerdict(BaseModel):
    id: int
    fault: str | None = None
    supported: bool


class Verification(BaseModel):
    verdicts: list[DraftVerdict]


async def verify_drafts(
    gateway: ModelGateway, drafts: Sequence[AnswerDraft], execution_log: ExecutionLog
) -> list[tuple[str, ...]]:
    """Return the errors of each draft, with at most one model call. Raise ModelError if no model can verify."""
    errors = await asyncio.to_thread(lambda: [check_draft(draft) for draft in drafts])
    if indexes := [index for index, draft_errors in enumerate(errors) if not draft_errors]:
        messages = await asyncio.to_thread(_build_messages, [drafts[index] for index in indexes])
        verification = await call_verifier(gateway, messages, Verification, execution_log)
        for index, draft_errors in zip(indexes, _read_errors(verification, len(indexes)), strict=True):
            errors[index] = draft_errors
    for draft, draft_errors in zip(drafts, errors, strict=True):
        execution_log.add_step(
            ExecutionStep("check", " ".join(draft_errors) or "The draft is supported by its sources.", input=draft.text)
        )
    return errors


async def verify_with_model(
    gateway: ModelGateway,
    tier: ModelTier,
    drafts: Sequence[AnswerDraft],
    execution_log: ExecutionLog,
    *,
    cached: bool = False,
) -> list[tuple[str, ...]]:
    """Run only the model check, on a model that need not be qualified."""
    messages = await asyncio.to_thread(_build_messages, drafts)
    verification = await gateway.complete_structured(tier, messages, Verification, execution_log, cached=cached)
    return _read_errors(verification, len(drafts))


def check_draft(draft: AnswerDraft, *, allows_computed_money: bool = False) -> tuple[str, ...]:
    """Run only the code checks, which reject only values that are certainly unsupported."""
    if not draft.text.strip():
        return ("The draft is empty.",)
    evidence = "\n".join(draft.evidence)
    addresses = find_unsupported_addresses(draft.text, evidence)
    text = remove_addresses(draft.text)
    if allows_computed_money:
        text = remove_money(text)
    numbers = find_unsupported_numbers(text, f"{evidence}\n{draft.requester_text}")
    return (
        *(f"The link or address {address[:120]} is not in the sources." for address in addresses),
        *(f"The number {number[:40]} is not in the sources." for number in numbers),
    )


def _build_messages(drafts: Sequence[AnswerDraft]) -> list[ChatMessage]:
    items = []
    for draft_id, draft in enumerate(drafts, start=1):
        item: dict[str, object] = {"id": draft_id, "evidence": draft.evidence, "draft": draft.text}
        if numbers := find_requester_numbers(draft):
            item["customer_numbers"] = numbers
        items.append(item)
    return build_messages(VERIFICATION_PROMPT, {"drafts": items})


def find_requester_numbers(draft: AnswerDraft) -> list[str]:
    """Return the numbers of `draft` that occur only in `requester_text`, which the verifier does not receive."""
    text = remove_addresses(draft.text)
    unsupported_numbers = find_unsupported_numbers(text, "\n".join(draft.evidence), allows_implicit=False)
    return [
        number
        for number in unsupported_numbers
        if not find_unsupported_numbers(number, draft.requester_text, allows_implicit=False)
    ]


def _read_errors(verification: Verification, draft_count: int) -> list[tuple[str, ...]]:
    verdicts = sorted(verification.verdicts, key=lambda verdict: verdict.id)
    if (ids := [verdict.id for verdict in verdicts]) != list(range(1, draft_count + 1)):
        raise ModelResponseError(f"The verifier returned verdicts with ids {ids} for {draft_count} drafts.")
    return [() if verdict.supported else (format_verdict_error(verdict.fault),) for verdict in verdicts]


def format_verdict_error(explanation: str | None) -> str:
    return " ".join((explanation or "").split())[:MAX_ERROR_CHARACTERS] or "The sources do not support the draft."
