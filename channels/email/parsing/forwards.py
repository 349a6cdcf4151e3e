"""Finds the customer's email inside a colleague's forward. Whether to trust it is the bot's decision."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from channels.domains import is_in_organisation
from channels.email.addresses import is_no_reply_address, is_valid_address
from channels.email.parsing import patterns
from channels.email.parsing.lines import strip_trailing_separators
from channels.email.parsing.quote_headers import is_forward_separator, is_history_title, parse_field
from channels.email.parsing.quotes import extract_new_text
from channels.messages import ForwardedMessage, Person

_MAX_LINE_CHARACTERS = 400
_MAX_NESTED_FORWARDS = 10
_QUOTE_PREFIX_PATTERN = re.compile(r"^(?:> ?)+")
_ADDRESS_PATTERN = re.compile(r"[\w.+'=-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,10}")


class _EmbeddedEmail(NamedTuple):
    authors: list[Person]
    """Those in Reply-To, then those in From. Outlook can omit the address, which leaves this empty."""
    subject: str
    text: str
    comment: str


def parse_forward(subject: str, text: str, support_address: str) -> ForwardedMessage | None:
    """Return the first embedded email whose author is outside the organisation, or None if nothing is forwarded."""

    def find_author(email: _EmbeddedEmail) -> Person | None:
        return next((person for person in email.authors if _is_customer(person.id, support_address)), None)

    has_forward_prefix = patterns.FORWARD_PREFIX_PATTERN.match(subject) is not None
    embedded_emails = _list_embedded_emails(text, needs_separator=not has_forward_prefix)
    for email in embedded_emails:
        if author := find_author(email):
            other_authors = filter(None, map(find_author, _list_embedded_emails(email.text, needs_separator=True)))
            if any(other_author.id != author.id for other_author in other_authors):
                break  # a reply to one author must not answer another's email
            is_reply = not patterns.FORWARD_PREFIX_PATTERN.match(email.subject)  # a reply can lack "Re:"
            new_text = extract_new_text(email.text, is_reply=is_reply, support_address=support_address)
            comment = f"{_extract_subject_comment(subject, email.subject)}\n{email.comment}".strip()
            return ForwardedMessage(author=author, subject=email.subject, text=new_text, comment=comment)
    return ForwardedMessage(author=None) if embedded_emails or has_forward_prefix else None


def _extract_subject_comment(subject: str, embedded_subject: str) -> str:
    """Return the text that the forwarder added to `subject`."""
    if not embedded_subject and patterns.FORWARD_PREFIX_PATTERN.match(subject):
        return ""
    return _strip_subject_prefixes(subject).replace(_strip_subject_prefixes(embedded_subject), "", 1).strip(" []")


def _strip_subject_prefixes(subject: str) -> str:
    subject = " ".join(subject[:_MAX_LINE_CHARACTERS].split())
    while prefix := patterns.FORWARD_PREFIX_PATTERN.match(subject) or patterns.REPLY_PREFIX_PATTERN.match(subject):
        subject = subject[prefix.end() :].lstrip()
    return subject


def _is_customer(address: str, support_address: str) -> bool:
    return is_valid_address(address) and not (
        address == support_address or is_no_reply_address(address) or is_in_organisation(address, support_address)
    )


def _list_embedded_emails(text: str, *, needs_separator: bool) -> list[_EmbeddedEmail]:
    return list(islice(_iter_embedded_emails(text, needs_separator=needs_separator), _MAX_NESTED_FORWARDS))


def _iter_embedded_emails(text: str, *, needs_separator: bool) -> Iterator[_EmbeddedEmail]:
    original_lines = text.split("\n")
    lines = [_QUOTE_PREFIX_PATTERN.sub("", line)[:_MAX_LINE_CHARACTERS].strip() for line in original_lines]
    index = 0
    while index < len(lines):
        needs_separator = needs_separator and not is_forward_separator(lines[index])
        fields, end_index = ({}, index) if needs_separator else _read_header_block(lines, index)
        if "from" in fields and len(fields) > 1:
            # Apple Mail quotes a forward, so its own lines have the quote depth of its header.
            quote_prefix = _QUOTE_PREFIX_PATTERN.match(original_lines[index])
            depth = quote_prefix[0].count(">") if quote_prefix else 0
            body_end_index = len(lines)
            while depth and body_end_index > end_index and not original_lines[body_end_index - 1].startswith(">"):
                body_end_index -= 1  # the forwarder's text below the quote
            body = re.sub(rf"(?m)^(?:> ?){{0,{depth}}}", "", "\n".join(original_lines[end_index:body_end_index]))
            comment_lines = [
                line
                for line in (*strip_trailing_separators(lines[:index]), *lines[body_end_index:])
                if line and not (is_forward_separator(line) or is_history_title(line))
            ]
            authors = [person for kind in ("reply-to", "from") if (person := _parse_person(fields.get(kind, "")))]
            yield _EmbeddedEmail(authors, fields.get("subject", ""), body, "\n".join(comment_lines))
        index = max(end_index, index + 1)


def _read_header_block(lines: list[str], start_index: int) -> tuple[dict[str, str], int]:
    """Return the fields of the header block at `start_index` by kind, and the index of the line after it."""
    fields: dict[str, str] = {}
    kind, end_index = "", start_index
    for index in range(start_index, len(lines)):
        line = lines[index]
        line_kind, value = parse_field(line) or ("", "")
        if line.lstrip("|* ").lower().startswith("reply-to"):
            line_kind = "reply-to"
        is_adjacent = index == end_index
        if line_kind and (line_kind not in fields or line_kind == "other"):
            kind, end_index = line_kind, index + 1
            fields[kind] = value
        elif kind in ("from", "to", "other") and is_adjacent and line and _is_wrapped(lines[index - 1], line):
            fields[kind], end_index = f"{fields[kind][:_MAX_LINE_CHARACTERS]} {line}", index + 1
        elif line or not fields or not is_adjacent:  # HTML clients can put one blank line between fields
            break
    return fields, end_index


def _is_wrapped(previous_line: str, line: str) -> bool:
    return previous_line.endswith((",", ";", "<")) or line.startswith("<")


def _parse_person(value: str) -> Person | None:
    """Parse `Name <address>`, Outlook's `Name [mailto:address]` or a bare address. A name can imitate an address."""
    if not (addresses := _ADDRESS_PATTERN.findall(value)):
        return None
    name = re.split(r"[<\[(]", value, maxsplit=1)[0].strip("\"'* ")
    return Person(id=addresses[-1].strip("'").encode().lower().decode(), name="" if "@" in name else name[:200])
