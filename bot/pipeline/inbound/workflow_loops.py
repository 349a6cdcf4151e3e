"""Loop detection for chat workflows, which the bot's own replies and cards can trigger."""

from datetime import timedelta

from sqlmodel import Session, col, select

from bot.db.columns import get_current_time
from bot.db.models.conversations import Conversation
from bot.db.models.inbox import InboundEvent
from bot.pipeline.inbound.loop_detection import MAX_LOOP_COUNT

MAX_ANSWERED_POSTS = 10
MAX_ACCEPTED_POSTS = 30
_MAX_IDENTICAL_POSTS = 2
_WINDOW_MINUTES = 10
_LOOP_REASON = "The workflow may be responding to the bot, so the bot has stopped replying."
_LIMIT_REASON = f"The workflow has passed the limit of {MAX_ACCEPTED_POSTS} posts in {_WINDOW_MINUTES} minutes."


def detect_workflow_loop(session: Session, inbound_event: InboundEvent, conversation: Conversation | None) -> None:
    """Mark a workflow's post for a hand-off without a notice if it may be part of a loop.

    A card can trigger a workflow too, so posts beyond `MAX_ACCEPTED_POSTS` are filtered.
    """
    message = inbound_event.message
    inbound_event.origin = f"workflow:{message.workflow_id}"
    workflow_query = select(InboundEvent).where(InboundEvent.origin == inbound_event.origin)
    since = get_current_time() - timedelta(minutes=_WINDOW_MINUTES)
    recent_events = session.exec(
        workflow_query.where(col(InboundEvent.received_at) > since).limit(MAX_ACCEPTED_POSTS)
    ).all()
    if len(recent_events) == MAX_ACCEPTED_POSTS:
        inbound_event.state, inbound_event.reason = "filtered", _LIMIT_REASON
    elif (
        len(recent_events) >= MAX_ANSWERED_POSTS
        or sum(event.message.text == message.text for event in recent_events) >= _MAX_IDENTICAL_POSTS
        or (
            conversation and session.exec(workflow_query.where(InboundEvent.conversation_id == conversation.id)).first()
        )
    ):
        inbound_event.purpose, inbound_event.reason = "handoff", _LOOP_REASON
        inbound_event.loop_count = MAX_LOOP_COUNT + 1
