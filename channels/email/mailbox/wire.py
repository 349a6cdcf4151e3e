"""Formatting and parsing of the IMAP syntax (RFC 3501) that aioimaplib leaves to the caller."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import pairwise

from channels.email.parsing.headers import parse_date

ResponseLines = list[bytes | bytearray]
"""The lines of a response. Each literal is a bytearray."""

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LIST_RESPONSE_PATTERN = re.compile(r'\((?P<attributes>[^)]*)\) (?:"(?:\\.|[^"])*"|NIL) (?P<name>.+)', re.I)


@dataclass(frozen=True)
class ImapFolder:
    name: str
    attributes: frozenset[str]


@dataclass(frozen=True)
class ImapFolderStatus:
    uid_validity: int
    next_uid: int | None
    """None if the server omits UIDNEXT, as 163.com does."""
    supports_keywords: bool


@dataclass(frozen=True)
class ImapMessageSummary:
    uid: int
    size: int
    received_at: datetime
    flags: frozenset[str]


def quote_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def format_uid_set(uids: Sequence[int]) -> str:
    return ",".join(map(str, uids))


def format_date(day: date) -> str:
    return f"{day.day}-{_MONTHS[day.month - 1]}-{day.year}"  # strftime is locale-dependent


def encode_folder_name(name: str) -> str:
    """Return `name` quoted and encoded in modified UTF-7."""

    def encode_match(match: re.Match[str]) -> str:
        return "&" + base64.b64encode(match[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    return quote_string(re.sub(r"[^ -~]+", encode_match, name.replace("&", "&-")))


def _decode_folder_name(argument: str) -> str:
    def decode_match(match: re.Match[str]) -> str:
        return f"+{match[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if match[1] else "&"

    if argument.startswith('"'):
        argument = re.sub(r"\\(.)", r"\1", argument[1:-1])
    return re.sub(r"&([A-Za-z0-9+,]*)-", decode_match, argument)


def parse_folders(lines: ResponseLines) -> list[ImapFolder]:
    folders = []
    for line, next_line in pairwise(lines):
        if match := _LIST_RESPONSE_PATTERN.match(line.decode(errors="replace")):
            name = next_line.decode(errors="replace") if isinstance(next_line, bytearray) else match["name"]
            folders.append(
                ImapFolder(_decode_folder_name(name.strip()), frozenset(match["attributes"].lower().split()))
            )
    return folders


def parse_folder_status(lines: ResponseLines) -> ImapFolderStatus:
    text = b"\n".join(lines).decode(errors="replace")
    return ImapFolderStatus(
        uid_validity=_extract_number("UIDVALIDITY", text) or 0,
        next_uid=_extract_number("UIDNEXT", text),
        supports_keywords="\\*" in _extract_group(r"PERMANENTFLAGS \(([^)]*)", text),
    )


def parse_summaries(lines: ResponseLines) -> list[ImapMessageSummary]:
    summaries_by_uid = {
        uid: ImapMessageSummary(
            uid=uid,
            size=size,
            received_at=parse_date(_extract_group(r'INTERNALDATE "([^"]*)', text)) or datetime.now(UTC),
            flags=frozenset(_extract_group(r"FLAGS \(([^)]*)", text).lower().split()),
        )
        for uid, text, _ in _iter_fetch_responses(lines)
        if (size := _extract_number("RFC822.SIZE", text)) is not None
    }
    return [summaries_by_uid[uid] for uid in sorted(summaries_by_uid)]


def parse_literals(lines: ResponseLines) -> dict[int, bytes]:
    return {uid: literal for uid, _, literal in _iter_fetch_responses(lines) if literal is not None}


def _iter_fetch_responses(lines: ResponseLines) -> Iterator[tuple[int, str, bytes | None]]:
    """Yield the UID, data items and literal of each FETCH response. Exchange sends the UID after the literal."""
    starts = [index for index, line in enumerate(lines) if isinstance(line, bytes) and re.match(rb"\d+ FETCH ", line)]
    for start, end in zip(starts, [*starts[1:], len(lines) - 1], strict=False):
        text = b" ".join(line for line in lines[start:end] if isinstance(line, bytes)).decode(errors="replace")
        literal = next((bytes(line) for line in lines[start:end] if isinstance(line, bytearray)), None)
        if uid := _extract_number("UID", text):
            yield uid, text, literal


def _extract_group(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.I)
    return match[1] if match else ""


def _extract_number(name: str, text: str) -> int | None:
    digits = _extract_group(rf"\b{re.escape(name)} (\d+)", text)
    return int(digits) if digits else None
