"""Builds the messages of the interpretation call."""

import re
from collections.abc import Sequence
from importlib.resources import files

from routing.intent.classifier import ToolHint
from routing.interpretation.candidates import CandidateSource
from routing.memory.text import truncate_text
from routing.models.chat import ChatMessage
from routing.request import ParsedAttachment, Request

SYSTEM_PROMPT = files("routing.interpretation").joinpath("interpret.md").read_text(encoding="utf-8")
MAX_MESSAGE_CHARACTERS = 12_000
_MAX_ATTACHMENT_CHARACTERS = 4000
_MAX_TURN_COUNT = 6
_MAX_TURN_CHARACTERS = 600
_MAX_LINE_CHARACTERS = 200
_TAG_START_PATTERN = re.compile(
    r"<(?=/?\s*(?:source|asked|answer|earlier_turns|attachment|subject|message|tools|guidance|review)\b)", re.IGNORECASE
)


def build_messages(
    request: Request,
    candidates: Sequence[CandidateSource],
    instructions: str = "",
    tools: Sequence[ToolHint] = (),
    review_note: str = "",
) -> list[ChatMessage]:
    """Build the prompt. The system message depends only on the assistant and role, so providers can cache it."""
    tool_list = "\n".join(f"{tool.name}: {_truncate_line(tool.description)}" for tool in tools)
    system_parts = [
        SYSTEM_PROMPT,
        instructions and f"The team's guidance on tone and content:\n{instructions.strip()}",
        _wrap_in_tag("tools", tool_list),
    ]
    turns = (
        f"{turn.role}: {truncate_text(turn.text, _MAX_TURN_CHARACTERS)}" for turn in request.history[-_MAX_TURN_COUNT:]
    )
    attachment_characters = _MAX_ATTACHMENT_CHARACTERS // max(len(request.attachments), 1)
    user_parts = [
        *(_render_source(number, candidate) for number, candidate in enumerate(candidates, 1)),
        _wrap_in_tag("earlier_turns", "\n".join(turns)),
        *(_render_attachment(attachment, attachment_characters) for attachment in request.attachments),
        _wrap_in_tag("subject", _truncate_line(request.subject)),
        _wrap_in_tag("message", _truncate_middle(request.text) or "(empty)"),
        _wrap_in_tag("review", review_note),
    ]
    return [
        ChatMessage("system", "\n".join(filter(None, system_parts))),
        ChatMessage("user", "\n".join(filter(None, user_parts))),
    ]


def _render_source(number: int, candidate: CandidateSource) -> str:
    hit = candidate.hit
    if hit.is_faq:
        body = f"{_wrap_in_tag('asked', '\n'.join(candidate.phrasings))}\n{_wrap_in_tag('answer', candidate.text)}"
        return f"<source {number}> FAQ entry {_truncate_line(hit.id)}\n{body}\n</source>"
    return (
        f"<source {number}> Document {_truncate_line(hit.id)}\n"
        f"# {_truncate_line(hit.title)}\n{_escape_tags(candidate.text)}\n</source>"
    )


def _render_attachment(attachment: ParsedAttachment, max_characters: int) -> str:
    text = truncate_text(attachment.text, max_characters) or "(not read)"
    return _wrap_in_tag("attachment", f"{_truncate_line(attachment.name)}: {text}")


def _wrap_in_tag(tag: str, text: str) -> str:
    return text and f"<{tag}>\n{_escape_tags(text)}\n</{tag}>"


def _escape_tags(text: str) -> str:
    """Escape only the prompt's own tags, so that code samples can still be quoted exactly."""
    return _TAG_START_PATTERN.sub("‹", text)


def _truncate_line(text: str) -> str:
    return _escape_tags(truncate_text(" ".join(text.split()), _MAX_LINE_CHARACTERS))


def _truncate_middle(text: str) -> str:
    """Keep the start and end of a long `text`, where the question usually is."""
    if len(text) <= MAX_MESSAGE_CHARACTERS:
        return text
    half_length = MAX_MESSAGE_CHARACTERS // 2
    return f"{text[:half_length]}\n[…]\n{text[-half_length:]}"
