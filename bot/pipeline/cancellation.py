"""Cancels the bot's pending work when a requester stops a web conversation."""

from collections.abc import Coroutine

from sqlmodel import Session, col, select

from bot.conversations import resolver, transcript
from bot.conversations.access import resolve_access_context
from bot.conversations.replies import list_unsent_messages
from bot.db.cancellation import run_while
from bot.db.database import Database
from bot.db.models.inbox import InboundEvent
from bot.db.models.runs import Run
from bot.handoffs.approvals.service import ApprovalService, list_unsettled_approvals
from bot.handoffs.drafts.queries import invalidate_drafts
from bot.handoffs.queries import find_current_handoff

_STOP_REASON = "The asker stopped it."
"""Stored in `InboundEvent.reason` and compared by `is_stopped`, so changing it requires a migration."""
_STOP_DESCRIPTION = "The requester stopped it."


def cancel_pending_work(session: Session, conversation_id: int, approval_service: ApprovalService) -> None:
    """Cancel unprocessed messages, unsent replies and unstarted writes, unless the conversation is handed off."""
    conversation = resolver.wake_conversation(session, conversation_id)
    if find_current_handoff(session, conversation_id):
        return
    unprocessed_query = select(InboundEvent).where(
        InboundEvent.conversation_id == conversation_id, InboundEvent.state == "waiting"
    )
    for inbound_event in session.exec(
        unprocessed_query.where(InboundEvent.purpose == "question").order_by(col(InboundEvent.id))
    ).all():
        visibility = resolve_access_context(inbound_event.message, approval_service.config.roles).visibility
        transcript.append_inbound_message(
            session, conversation, inbound_event.id, inbound_event.message, "asker", visibility
        ).reason = _STOP_REASON
    for outbox_message in list_unsent_messages(session, conversation_id):
        if outbox_message.kind == "reply" and outbox_message.is_automatic and not outbox_message.in_doubt:
            outbox_message.state = "withheld"
    invalidate_drafts(session, conversation_id, f"Not sent. {_STOP_DESCRIPTION}")
    _withdraw_writes(session, conversation_id, approval_service)


def _withdraw_writes(session: Session, conversation_id: int, approval_service: ApprovalService) -> None:
    approvals, reason = list_unsettled_approvals(session, conversation_id), f"Withdrawn. {_STOP_DESCRIPTION}"
    for approval in approvals:
        session.get_one(InboundEvent, session.get_one(Run, approval.run_id).inbound_event_id).reason = _STOP_REASON
    if all(approval.state in ("pending", "approved") for approval in approvals):
        approval_service.withdraw_approvals(session, conversation_id, reason)
        return
    # The worker has started this batch. Leave it unsettled so that the worker records each result.
    for approval in approvals:
        if approval.state in ("pending", "approved"):
            approval_service.close_without_result(session, approval, "withdrawn", reason)


def is_stopped(inbound_event: InboundEvent) -> bool:
    return inbound_event.reason == _STOP_REASON


async def run_unless_cancelled[T](
    database: Database, inbound_event: InboundEvent, operation: Coroutine[object, object, T]
) -> T | None:
    """Run `operation`, or cancel it and return None once any process stops or erases `inbound_event`."""
    if not inbound_event.message.capabilities.supports_cancellation:
        return await operation
    pending_query = select(InboundEvent.id).where(InboundEvent.id == inbound_event.id, InboundEvent.state == "waiting")
    return await run_while(database, lambda session: session.exec(pending_query).first() is not None, operation)
