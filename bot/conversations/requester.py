"""Chooses the language and salutation name for a conversation's requester."""

from sqlmodel import Session

from bot.conversations.runs import get_latest_language
from bot.conversations.transcript import list_recent_requester_texts
from bot.db.models.conversations import Conversation
from channels.messages import Destination, Person
from routing.phrases import detect_first_language
from routing.phrases.names import parse_person_name

_ROLE_MAILBOX_NAMES = frozenset(  # RFC 2142
    {"info", "marketing", "sales", "support", "abuse", "noc", "security", "postmaster", "hostmaster", "webmaster"}
)


def get_conversation_language(session: Session, conversation: Conversation) -> str:
    """Return the language of the latest run, else the one detected in the requester's latest messages."""
    return get_latest_language(session, conversation.id) or detect_first_language(
        *list_recent_requester_texts(session, conversation.id), conversation.subject
    )


def choose_salutation_name(destination: Destination, sender: Person, signed_name: str = "") -> str | None:
    """Return the name that the message was signed with, else the sender's if it is a personal name."""
    if destination.capabilities.is_chat:
        return None
    if parse_person_name(signed_name):
        return signed_name
    if destination.address not in (None, sender.id):
        return None  # the sender, such as a contact form, is not the recipient
    person_name = parse_person_name(sender.name)
    domain_labels = sender.id.partition("@")[2].split(".")[:-1]
    if person_name is None or person_name.full_name.split()[0].casefold() in {*domain_labels, *_ROLE_MAILBOX_NAMES}:
        return None  # an organisation or a role
    return sender.name
