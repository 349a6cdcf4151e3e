"""Parses attachments as context for one run. Their content is never added to the corpus."""

import base64
from collections.abc import Sequence

from channels.email.limits import EmailLimitError
from channels.email.parsing.body import extract_mail_file_text
from channels.messages import Attachment
from knowledge.errors import KnowledgeError
from knowledge.readers.files import MAX_ATTACHMENT_CHARACTERS, extract_attachment_text
from routing.request import ParsedAttachment

MAX_PARSED_ATTACHMENTS = 5
MAX_IMAGE_BYTES = 5_000_000
_IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}


def parse_attachments(attachments: Sequence[Attachment]) -> tuple[ParsedAttachment, ...]:
    """Parse the first `MAX_PARSED_ATTACHMENTS` attachments; the rest keep only their names. This call blocks."""
    skipped_attachments = (ParsedAttachment(attachment.name) for attachment in attachments[MAX_PARSED_ATTACHMENTS:])
    return (*map(_parse_attachment, attachments[:MAX_PARSED_ATTACHMENTS]), *skipped_attachments)


def extract_file_text(name: str, content: bytes) -> str:
    """Return the text of a document, an email or a calendar file. Raise KnowledgeError if it is unreadable."""
    try:
        text = extract_mail_file_text(name, content)
    except Exception as error:  # the standard library raises many exception types on malformed email
        raise KnowledgeError(str(error) if isinstance(error, EmailLimitError) else "it is malformed") from None
    if text == "":
        raise KnowledgeError("no text could be read from it")
    return extract_attachment_text(name, content) if text is None else text[:MAX_ATTACHMENT_CHARACTERS]


def _parse_attachment(attachment: Attachment) -> ParsedAttachment:
    if attachment.error:
        return ParsedAttachment(attachment.name)
    if attachment.media_type in _IMAGE_TYPES and len(attachment.content) <= MAX_IMAGE_BYTES:
        base64_content = base64.b64encode(attachment.content).decode()
        return ParsedAttachment(attachment.name, image_url=f"data:{attachment.media_type};base64,{base64_content}")
    try:
        return ParsedAttachment(attachment.name, text=extract_file_text(attachment.name, attachment.content))
    except KnowledgeError:
        return ParsedAttachment(attachment.name)
