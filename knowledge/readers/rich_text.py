"""Converts a field of an export or an FAQ table, which may be HTML, Markdown or plain text, to Markdown."""

import html
import re
from functools import partial

from knowledge.readers.documents import resolve_link_target
from knowledge.readers.markdown import flatten_markdown
from knowledge.readers.markup.context import RenderContext
from knowledge.readers.markup.rendering import render_markdown
from knowledge.readers.markup.tags import has_tags
lazy from knowledge.readers.html import parse_html, to_markdown

_HTML_START_PATTERN = re.compile(r"(?i)<(?:p|div|h\d|[oud]l|table|section|article|html|body|!doctype|ac:[\w-]+)[\s>]")
_ESCAPED_HTML_PATTERN = re.compile(r"&lt;(?:p|div|[ou]l)\b[^<>]*&gt;")
# `html.unescape` alone would also decode names without a semicolon, as in "?a=1&copy=2".
_ENTITY_PATTERN = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,30});")
_CODE_SPAN_PATTERN = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


def convert_rich_text(text: str, context: RenderContext) -> str:
    if _ESCAPED_HTML_PATTERN.fullmatch(text):
        text = html.unescape(text)
    return to_markdown(parse_html(text)) if _HTML_START_PATTERN.match(text) else render_markdown(text, context)


def convert_answer(text: str, url: str) -> str:
    """Return `text` without HTML, with links resolved against `url`. Text that has no HTML is unchanged."""
    if not _has_html(text):
        return _decode_entities(text)
    return flatten_markdown(convert_rich_text(text, RenderContext()), partial(resolve_link_target, base_url=url))


def convert_title(text: str) -> str:
    """Return a title or a question as plain text. A question may mention a tag, so a closing tag is required."""
    if not ("</" in text and _has_html(text)):
        return _decode_entities(text)
    return " ".join(parse_html(text).get_text().split())


def _has_html(text: str) -> bool:
    prose = _CODE_SPAN_PATTERN.sub("", text) if "`" in text else text
    return has_tags(prose) or ("<!--" in prose and "-->" in prose) or bool(_ESCAPED_HTML_PATTERN.fullmatch(text))


def _decode_entities(text: str) -> str:
    if "&" not in text:
        return text
    parts = _CODE_SPAN_PATTERN.split(text)
    parts[::2] = [_ENTITY_PATTERN.sub(lambda match: html.unescape(match[0]), part) for part in parts[::2]]
    return "".join(parts)
