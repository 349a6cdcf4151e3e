"""Tracks whether the team has reason to believe that only it can read a conversation."""

from sqlmodel import Session, col, or_, select

from bot.db.models.conversations import TranscriptMessage

_READER_CHANGE_VISIBILITY = "reader_change"


def is_team_visibility(visibility: str) -> bool:
    return visibility.partition(":")[0] == "team"


def record_external_readers(session: Session, conversation_id: int, text: str) -> None:
    """Add the private note `text`, after which the conversation no longer counts as team-only."""
    session.add(
        TranscriptMessage(
            conversation_id=conversation_id,
            speaker="note",
            author="Deskhand",
            text=text,
            visibility=_READER_CHANGE_VISIBILITY,
        )
    )


def has_only_team_readers(session: Session, conversation_id: int, before_message_id: int | None = None) -> bool:
    """Return whether the latest inbound message had only team readers, and no change has been recorded since."""
    query = select(TranscriptMessage.visibility).where(
        TranscriptMessage.conversation_id == conversation_id,
        or_(
            col(TranscriptMessage.speaker).in_(("asker", "bystander")),
            TranscriptMessage.visibility == _READER_CHANGE_VISIBILITY,
        ),
    )
    if before_message_id is not None:
        query = query.where(TranscriptMessage.id < before_message_id)
    return is_team_visibility(session.exec(query.order_by(col(TranscriptMessage.id).desc()).limit(1)).first() or "")
