"""Extracts the visible text and the attachments of an email, including those in signed, TNEF and attached messages."""

import mimetypes
import re
from dataclasses import dataclass, field
from email.message import Message as Part
from pathlib import PurePosixPath

from channels.email import limits
from channels.email.limits import EmailLimitError
from channels.email.parsing.calendars import CalendarEvent, parse_calendar_event
from channels.email.parsing.charsets import decode_bytes, to_single_line
from channels.email.parsing.headers import EmailHeaders
from channels.email.parsing.mime import (
    MimeParser,
    decode_text_part,
    get_child_parts,
    get_file_name,
    get_part_content,
    is_container,
    sanitize_file_name,
)
from channels.email.parsing.smime import extract_signed_content
from channels.email.parsing.tnef import TNEF_SIGNATURE, TnefDecoder, TnefMessage
from channels.messages import Attachment

_EMAIL_TYPE = "message/rfc822"
_CALENDAR_TYPE = "text/calendar"
_MEDIA_TYPE_ALIASES = {"message/global": _EMAIL_TYPE, "application/ics": _CALENDAR_TYPE}
_MEDIA_TYPES_BY_SUFFIX = {".eml": _EMAIL_TYPE, ".ics": _CALENDAR_TYPE}
_SMIME_TYPES = {"application/pkcs7-mime", "application/x-pkcs7-mime"}
_SIGNATURE_TYPES = {"application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature"}
_GMAIL_REACTION_TYPE = "text/vnd.google.email-reaction+json"
_ENCRYPTED_MESSAGE = "The email is encrypted, or its S/MIME content is malformed."
_MAX_LOGO_BYTES = 50_000
_FORWARDED_HEADERS = ("From", "Reply-To", "Date", "Subject", "To")
_FORWARD_SEPARATOR = "---------- Forwarded message ----------"


@dataclass(frozen=True)
class AttachedEmail:
    message_id: str
    text: str
    """Its headers and text, formatted as an inline forward."""


@dataclass
class EmailBody:
    text: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    error: str = ""
    attached_emails: list[AttachedEmail] = field(default_factory=list)
    calendar_event: CalendarEvent | None = None
    has_reaction: bool = False
    outlook_message_class: str = ""
    """From winmail.dat, in lower case."""

    @property
    def has_documents(self) -> bool:
        """Whether a file is attached that is neither the calendar event nor possibly a signature's logo."""
        return any(
            file.media_type != _CALENDAR_TYPE
            and not (file.media_type.startswith("image/") and len(file.content) <= _MAX_LOGO_BYTES)
            for file in self.attachments
        )

    @property
    def full_text(self) -> str:
        return join_texts(self.text, *(email.text for email in self.attached_emails))


def join_texts(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def extract_body(raw: bytes) -> tuple[Part, EmailBody]:
    """Return the MIME tree of `raw` and its content. Raise EmailLimitError if it exceeds a limit."""
    parser = MimeParser()
    root = parser.parse_tree(raw)
    return root, _BodyReader(parser).read_message(root, depth=0)


def extract_mail_file_text(name: str, content: bytes) -> str | None:
    """Return the text of an .eml or .ics file, or None for another format. Raise EmailLimitError past a limit."""
    if not (media_type := _get_type_by_suffix(name)):
        return None
    body = EmailBody()
    _BodyReader(MimeParser()).read_file(name, media_type, content, body, depth=0)
    if body.error:
        raise EmailLimitError(body.error)
    return body.calendar_event.format_text() if body.calendar_event else body.full_text


class _BodyReader:
    """Reads one email. The messages nested in it count towards the same limits."""

    def __init__(self, parser: MimeParser) -> None:
        self._parser = parser
        self._tnef_decoder = TnefDecoder()
        self._text_bytes = 0

    def read_message(self, root: Part, depth: int) -> EmailBody:
        """`depth` is the number of messages that enclose `root`."""
        body = EmailBody()
        body.text = self._read_part(root, body, depth, is_root=True)
        return body

    def _read_part(
        self, part: Part, body: EmailBody, depth: int, *, is_root: bool = False, needs_text: bool = True
    ) -> str:
        """Return the text of `part`, and add its other content to `body`."""
        media_type = part.get_content_type()
        if media_type == "multipart/encrypted":
            body.error = _ENCRYPTED_MESSAGE
        if is_container(part):
            read_children = self._read_alternatives if media_type == "multipart/alternative" else self._read_sequence
            return read_children(get_child_parts(part), body, depth, needs_text=needs_text)
        name, data = get_file_name(part), get_part_content(part)
        body.has_reaction |= media_type == _GMAIL_REACTION_TYPE or part.get_content_disposition() == "reaction"
        if media_type in (*_SIGNATURE_TYPES, _GMAIL_REACTION_TYPE) or name.lower() == "smime.p7s":
            return ""
        if _is_text(part, name, is_root=is_root):
            self._count_text(len(data))
            return decode_text_part(part, data) if needs_text else ""
        if media_type in _SMIME_TYPES and (is_root or not name):
            name = "smime.p7m"
        return self.read_file(name, media_type, data, body, depth, part.get_content_charset())

    def _read_sequence(self, parts: list[Part], body: EmailBody, depth: int, *, needs_text: bool) -> str:
        texts: list[str] = []
        for part in parts:
            text = self._read_part(part, body, depth, needs_text=needs_text)
            # Outlook usually repeats the body of winmail.dat in the text part before it.
            if text and not (texts and _is_tnef_part(part) and _starts_within(text, texts[-1])):
                texts.append(text)
        return join_texts(*texts)

    def _read_alternatives(self, parts: list[Part], body: EmailBody, depth: int, *, needs_text: bool) -> str:
        selected_text = ""
        for part in sorted(parts, key=lambda part: part.get_content_type() != "text/plain"):
            if (text := self._read_part(part, body, depth, needs_text=needs_text)) and needs_text:
                selected_text = text
                # Some mailers fill the plain part with a line such as "This message needs an HTML viewer".
                needs_text = len(text) < 200 and "html" in text.lower()
        return selected_text

    def read_file(
        self, name: str, media_type: str, data: bytes, body: EmailBody, depth: int, charset: str | None = None
    ) -> str:
        """Return the text of a file that wraps the message's own body. Add any other file to `body`."""
        attachment = _build_attachment(name, media_type, data)
        try:
            if attachment.error:
                raise EmailLimitError(attachment.error)
            if name.lower() == "smime.p7m":
                if (text := self._read_smime(data, body, depth)) is not None:
                    return text
                body.error = body.error or _ENCRYPTED_MESSAGE
            elif data.startswith(TNEF_SIGNATURE) and (message := self._tnef_decoder.decode_message(data)):
                return self._read_tnef(message, body, depth)
            elif attachment.media_type == _EMAIL_TYPE:
                self._read_attached_email(data, body, depth)
            elif attachment.media_type == _CALENDAR_TYPE and len(data) <= limits.MAX_CALENDAR_BYTES:
                self._count_text(len(data))
                event = parse_calendar_event(decode_bytes(data, charset))
                if event and event == body.calendar_event:
                    return ""  # Google Calendar sends the event both inline and as invite.ics
                body.calendar_event = body.calendar_event or event
        except EmailLimitError as error:
            body.error = body.error or f"{attachment.name}: {error}"
        body.attachments.append(attachment)
        return ""

    def _read_smime(self, data: bytes, body: EmailBody, depth: int) -> str | None:
        # In winmail.dat, smime.p7m holds a clear-signed message as plain MIME.
        content = data if data[:13].lower() == b"content-type:" else extract_signed_content(data)
        if content is None:
            return None
        return self._read_part(self._parser.parse_tree(content), body, _increment_depth(depth), is_root=True)

    def _read_tnef(self, message: TnefMessage, body: EmailBody, depth: int) -> str:
        depth = _increment_depth(depth)
        self._count_text(len(message.text))
        body.outlook_message_class = body.outlook_message_class or message.message_class
        texts = [message.text]
        for file in message.files:
            self._parser.count_part()
            name = sanitize_file_name(file.name)
            text = self.read_file(
                name, file.media_type or mimetypes.guess_type(name)[0] or "", file.content, body, depth
            )
            is_attached_message = text and file.content.startswith(TNEF_SIGNATURE)
            if is_attached_message:
                body.attached_emails.append(AttachedEmail("", f"{_FORWARD_SEPARATOR}\n\n{text}"))
            else:
                texts.append(text)
        return join_texts(*texts)

    def _read_attached_email(self, data: bytes, body: EmailBody, depth: int) -> None:
        depth = _increment_depth(depth)
        attached_body = self.read_message(self._parser.parse_tree(data), depth)
        headers = EmailHeaders.from_bytes(data)
        header_lines = [f"{name}: {value}" for name in _FORWARDED_HEADERS if (value := headers.get_text(name))]
        text = attached_body.full_text
        if attached_body.calendar_event:
            text = attached_body.calendar_event.format_text(text)
        message_id = next(iter(headers.get_message_ids("Message-ID")), "")
        body.attached_emails.append(
            AttachedEmail(message_id, join_texts("\n".join((_FORWARD_SEPARATOR, *header_lines)), text))
        )
        body.attachments += attached_body.attachments
        body.error = body.error or attached_body.error

    def _count_text(self, byte_count: int) -> None:
        self._text_bytes += byte_count
        if self._text_bytes > limits.MAX_TEXT_BYTES:
            raise EmailLimitError(limits.TEXT_TOO_LARGE_MESSAGE)


def _increment_depth(depth: int) -> int:
    if depth >= limits.MAX_MESSAGE_DEPTH:
        raise EmailLimitError(f"The email has messages nested more than {limits.MAX_MESSAGE_DEPTH} deep.")
    return depth + 1


def _is_text(part: Part, file_name: str, *, is_root: bool) -> bool:
    if part.get_content_maintype() == "multipart":
        return True  # its boundary is missing, so the payload is treated as text
    disposition = part.get_content_disposition()
    return (
        part.get_content_type() in ("text/plain", "text/html")
        and disposition != "attachment"
        and (not file_name or (disposition == "inline" and is_root))
    )


def _is_tnef_part(part: Part) -> bool:
    return part.get_content_subtype().endswith("ms-tnef") or get_file_name(part).lower() == "winmail.dat"


def _starts_within(text: str, other_text: str) -> bool:
    """Return whether the first words of `text` occur in `other_text`, ignoring spacing and punctuation."""
    return re.sub(r"\W", "", text[:100]) in re.sub(r"\W", "", other_text[:5000])


def _get_type_by_suffix(name: str) -> str | None:
    return _MEDIA_TYPES_BY_SUFFIX.get(PurePosixPath(name).suffix.lower())


def _build_attachment(name: str, media_type: str, data: bytes) -> Attachment:
    media_type = to_single_line(media_type)[:150] or "application/octet-stream"
    media_type = _get_type_by_suffix(name) or _MEDIA_TYPE_ALIASES.get(media_type, media_type)
    # Clients name an attached email after its subject, without a suffix.
    if not name or (media_type in _MEDIA_TYPES_BY_SUFFIX.values() and not _get_type_by_suffix(name)):
        name = f"{name or 'attachment'}{mimetypes.guess_extension(media_type) or ''}"
    attachment = Attachment(name=name, media_type=media_type, content=data)
    if len(data) <= limits.MAX_ATTACHMENT_BYTES:
        return attachment
    error = f"The file is larger than {limits.MAX_ATTACHMENT_BYTES // limits.MEGABYTE} MB. Open it in the mailbox."
    return attachment.model_copy(update={"content": b"", "error": error})
