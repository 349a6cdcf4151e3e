"""Emails a contact-form requester a link to an agent's reply.

The form does not verify addresses. So only an agent's action triggers this email, and it contains only fixed text.
"""

from sqlmodel import Session

from bot.conversations import resolver
from bot.conversations.requester import get_conversation_language
from bot.db.models.outbox import OutboxMessage
from channels.outgoing import Reply
from routing.phrases import PhraseRenderer


def enqueue_reply_notification(session: Session, phrasebook: PhraseRenderer, reply: OutboxMessage) -> None:
    if target := reply.destination.get_notification_target():
        language = get_conversation_language(session, resolver.get_conversation(session, reply.conversation_id))
        subject, text, footer = (
            phrasebook.render_phrase(name, language)
            for name in ("reply_pointer_subject", "reply_pointer_text", "reply_pointer_footer")
        )
        session.add(
            OutboxMessage(
                conversation_id=reply.conversation_id,
                kind="agent_reply",
                destination=target.destination.with_subject(subject),
                content=Reply(text=f"{text}\n\n<{target.conversation_url}>", footer=footer),
            )
        )
