"""Attributes a colleague's forward to the customer whose email it contains."""

import re

from bot.config.loader import Config
from bot.conversations.access import find_member_roles
from channels.domains import is_in_organisation
from channels.messages import Destination, Message, Person
from routing.intent.courtesy import is_delegation_or_courtesy
from routing.intent.sentences import parse_body, split_sentences

_MAX_PLAIN_COMMENT_CHARACTERS = 1000


def _is_colleague(message: Message, config: Config) -> bool:
    """Return whether the claimed sender of `message` is in the organisation. This does not verify the sender."""
    sender_id = message.sender.id
    return (
        message.is_from_organisation
        or any(config.roles[name].audience == "team" for name in find_member_roles(sender_id, config.roles))
        or any(team.email and is_in_organisation(sender_id, team.email) for team in config.desk.teams.values())
    )


def is_plain_comment(comment: str, colleague: Person) -> bool:
    """Return whether `comment` has nothing but a request to handle the forward, courtesies and a signature."""
    if len(comment) > _MAX_PLAIN_COMMENT_CHARACTERS:
        return False
    # Only the colleague's own name starts a signature, because "Possible Scam" also has the form of a name.
    names = re.findall(r"\w{2,}", f"{colleague.name} {colleague.id.partition('@')[0]}")
    name_pattern = rf"(?:{'|'.join(names) or '(?!)'})"
    signature_pattern = rf"(?im)(?:^|(?<=[,.?!] ))[-– ]{{0,3}}{name_pattern}(?: {name_pattern}){{0,3}}\.?$"
    text, *signature = re.split(signature_pattern, comment, maxsplit=1)
    if signature and parse_body(f"Regards,\nName{signature[0]}").sentences:
        return False
    return is_delegation_or_courtesy(split_sentences(text.replace("\n", "\n\n")))


def attribute_forward(message: Message, config: Config) -> Message:
    """Mark a colleague's email as such, and return their forward as its author's message if the comment is plain.

    Any other comment can mean that the author must get no reply, so that forward remains the colleague's message.
    """
    if message.from_support_mailbox or not _is_colleague(message, config):
        return message.model_copy(update={"forward": None})
    message = message.model_copy(update={"is_from_organisation": True})
    if (forward := message.forward) is None:
        return message
    if (author := forward.author) is None or not is_plain_comment(forward.comment, message.sender):
        return message.model_copy(update={"forwarded_by": message.sender})
    return message.model_copy(
        update={
            "sender": author,
            "is_from_organisation": False,
            "forwarded_by": message.sender,
            "reply_to": get_author_destination(message),
            "subject": forward.subject,
            "text": forward.text,
            "original_text": message.original_text or message.text,
            "forward": forward.model_copy(update={"text": ""}),
        }
    )


def get_author_destination(message: Message) -> Destination | None:
    """Return the destination of a reply to the author of the email that `message` forwards, if it has one."""
    if not (message.forward and message.forward.author):
        return None
    return message.reply_to.with_addresses(message.forward.author.id).with_subject(message.forward.subject)


def find_handoff_reason(message: Message) -> str:
    """Return why the bot must not reply to the forward `message`, or "" if it may or `message` is no forward."""
    if not (message.forward and (colleague := message.forwarded_by)):
        return ""
    if message.forward.author is None:
        return f"{colleague.id} forwarded email that does not identify one customer. A reply goes to {colleague.id}."
    if message.sender.id == colleague.id:
        author_id = message.forward.author.id
        return (
            f"{colleague.id} forwarded email from {author_id} with a comment, so nothing was sent. "
            f"Read the comment, and choose whether a reply goes to {colleague.id} or {author_id}."
        )
    if not colleague.verified:
        return f"{colleague.id} forwarded it and is not verified, so nothing was sent to {message.sender.id}."
    return ""
