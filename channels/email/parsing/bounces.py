"""Parses bounces (delivery status notifications) for the failed Message-ID and the diagnostic."""

import re
from dataclasses import dataclass
from email.message import Message as Part

from channels.email.message_ids import ID_HEADER
from channels.email.parsing import patterns
from channels.email.parsing.charsets import decode_bytes, to_single_line
from channels.email.parsing.headers import MESSAGE_ID_PATTERN, EmailHeaders
from channels.email.parsing.mime import get_part_content, iter_leaf_parts

_MAX_PART_BYTES = 100_000
_MAX_DIAGNOSTIC_CHARACTERS = 2_000
_RETURNED_HEADERS_PATTERN = re.compile(
    r"^[> ]{0,4}(Received|Return-Path|DKIM-Signature|MIME-Version|Message-ID):", re.I | re.M
)


@dataclass(frozen=True)
class BounceReport:
    failed_message_ids: tuple[str, ...]
    """Empty for a delay warning or a success notification."""
    diagnostic: str


def parse_bounce(headers: EmailHeaders, root: Part, text: str) -> BounceReport:
    parts = [
        (part.get_content_type(), decode_bytes(get_part_content(part)[:_MAX_PART_BYTES], None))
        for part in iter_leaf_parts(root)
    ]
    status = "\n".join(part_text for media_type, part_text in parts if media_type.endswith("delivery-status"))
    status_fields = [
        value.partition(";")[2].strip() or value for value in _extract_fields("Final-Recipient|Diagnostic-Code", status)
    ]
    explanation = _RETURNED_HEADERS_PATTERN.split(text, maxsplit=1)[0].strip()
    status_text = "\n".join(status_fields)
    diagnostic = (status_text if _extract_fields("Diagnostic-Code", status) else explanation) or status_text

    actions = [action.lower() for action in _extract_fields("Action", status)]
    if actions:
        is_failure = not all(action.startswith(("delayed", "deliver", "relayed", "expanded")) for action in actions)
    else:
        is_failure = not patterns.DELAY_SUBJECT_PATTERN.search(
            re.split(r"(?i)\bre:", headers.get_text("Subject"))[0].partition(":")[0]
        )
    report_text = "\n".join(part_text for _, part_text in parts)
    return BounceReport(
        _find_failed_message_ids(headers, report_text) if is_failure else (), diagnostic[:_MAX_DIAGNOSTIC_CHARACTERS]
    )


def _find_failed_message_ids(headers: EmailHeaders, report_text: str) -> tuple[str, ...]:
    for name in (ID_HEADER, "Message-ID"):
        if match := MESSAGE_ID_PATTERN.search(" ".join(_extract_fields(name, report_text))):
            return (match[0],)
    return tuple(headers.get_message_ids("In-Reply-To") or headers.get_message_ids("References"))[-1:]


def _extract_fields(names: str, text: str) -> list[str]:
    pattern = rf"^[> ]{{0,4}}(?:{names}):(.*(?:\n[ \t]+.*){{0,10}})"
    return [to_single_line(value) for value in re.findall(pattern, text, re.I | re.M)]
