"""Verifies a sender's address with a confirmation email that is sent only to that address."""

from datetime import timedelta

from sqlmodel import Session, col, select

from bot.conversations.composer import ReplyComposer
from bot.db.columns import get_current_time
from bot.db.models.conversations import AddressConfirmation, Conversation
from bot.db.models.inbox import InboundEvent
from bot.db.models.outbox import OutboxMessage
from channels.messages import Message
from routing.phrases import format_blockquote

CONFIRMATION_TTL = timedelta(days=3)
_MAX_QUOTED_CHARACTERS = 500


def request_confirmation(
    session: Session,
    conversation: Conversation,
    inbound_event: InboundEvent,
    request_text: str,
    composer: ReplyComposer,
) -> list[OutboxMessage]:
    """Enqueue and return the confirmation emails, at most once per conversation and only if the channel allows it."""
    destination, address = inbound_event.message.reply_to, inbound_event.message.sender.id
    existing_query = select(AddressConfirmation.outbox_id).where(AddressConfirmation.conversation_id == conversation.id)
    # Only the requester's private reply joins this conversation, so nobody else could confirm.
    can_confirm = destination.capabilities.can_confirm_address and address == conversation.requester.id
    if not can_confirm or session.exec(existing_query).first():
        return []
    outbox_messages = []
    if destination.address != address:
        redirect_reply = composer.compose_phrase("confirm_elsewhere")
        outbox_messages.append(composer.enqueue_reply(session, conversation, inbound_event, redirect_reply))
    reply = composer.compose_phrase("confirm_address", request=format_blockquote(request_text[:_MAX_QUOTED_CHARACTERS]))
    sender_destination = destination.with_addresses(address)
    outbox_message = composer.enqueue_reply(session, conversation, inbound_event, reply, destination=sender_destination)
    session.add(
        AddressConfirmation(
            outbox_id=outbox_message.id,
            conversation_id=conversation.id,
            address=address,
            request_text=request_text,
            expires_at=get_current_time() + CONFIRMATION_TTL,
        )
    )
    return [*outbox_messages, outbox_message]


def find_confirmation(session: Session, conversation_id: int, message: Message) -> AddressConfirmation | None:
    """Return the unexpired confirmation that was sent to the sender of `message` and that `message` references."""
    if not message.capabilities.can_confirm_address or not message.references:
        return None
    row = session.exec(
        select(AddressConfirmation, OutboxMessage.external_id)
        .join(OutboxMessage, col(OutboxMessage.id) == AddressConfirmation.outbox_id)
        .where(AddressConfirmation.conversation_id == conversation_id, AddressConfirmation.address == message.sender.id)
        .where(AddressConfirmation.expires_at > get_current_time())
    ).first()
    return row[0] if row and row[1] in message.references else None


def confirm_address(session: Session, conversation_id: int, message: Message) -> None:
    if confirmation := find_confirmation(session, conversation_id, message):
        confirmation.is_confirmed = True
