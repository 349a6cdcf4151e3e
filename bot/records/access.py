"""Access control for the record tools, as SQL filters on a transcript message joined to its conversation."""

from sqlalchemy import JSON, ColumnElement, false, type_coerce
from sqlmodel import and_, col, or_

from bot.conversations.transcript import AGENT_ONLY_VISIBILITY
from bot.db.models.conversations import Conversation, TranscriptMessage
from channels.messages import get_channel_capabilities
from routing.request import Caller
from routing.tools.config import RoleConfig

CHANNEL_COLUMN = type_coerce(Conversation.destination, JSON)["channel"].as_string()
_VISIBILITY_COLUMN = col(TranscriptMessage.visibility)

HUMAN_MESSAGE_FILTER = and_(
    col(TranscriptMessage.speaker).in_(("asker", "bystander", "agent")), _VISIBILITY_COLUMN != AGENT_ONLY_VISIBILITY
)
"""Excludes bot messages, private notes and messages whose audience is unknown."""


def build_other_conversations_filter(caller: Caller, role: RoleConfig, *, any_record: bool) -> ColumnElement[bool]:
    """Return a filter for the messages that `caller` may read outside the current conversation."""
    # A channel-scoped role may be replying in a channel, where the caller's own DMs must not be disclosed.
    can_read_own = caller.identity and not role.channels
    own_messages_filter = (
        col(TranscriptMessage.visibility) == f"{caller.audience}:{caller.identity}" if can_read_own else false()
    )
    return and_(HUMAN_MESSAGE_FILTER, or_(own_messages_filter, _build_customer_filter() if any_record else false()))


def build_current_conversation_filter(visibility: str) -> ColumnElement[bool]:
    """Return a filter for the current conversation's messages that readers with `visibility` may see."""
    return and_(HUMAN_MESSAGE_FILTER, _VISIBILITY_COLUMN.in_(("", visibility)))


def _build_customer_filter() -> ColumnElement[bool]:
    """Match customers' messages, except in channels whose readers are unknown, such as Slack's."""
    channels = [name for name, capabilities in get_channel_capabilities().items() if capabilities.has_known_readers]
    return and_(CHANNEL_COLUMN.in_(channels), or_(_VISIBILITY_COLUMN == "", _VISIBILITY_COLUMN.startswith("public:")))
