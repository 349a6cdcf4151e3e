"""Finds the HTML tags and components in Markdown, and tells them from placeholders such as `<order id>`."""

import html
import re
from collections.abc import Iterator

from knowledge.readers.markup.context import RenderContext
lazy from knowledge.readers.markup.elements import convert_elements

_TAG_PATTERN = re.compile(
    r"""<(?P<closing>/)?(?P<name>[A-Za-z][\w.:-]*+|(?=>))"""
    r"""(?P<attributes>(?:\s++[^\s<>"'=/]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|(?:[^\s"'<>/]|/(?!>))++))?)*+)"""
    r"\s*+(?P<empty>/)?>"
)
# These are frequent and have no text, so a page with no other tags is not parsed as HTML.
_EMPTY_ELEMENT_PATTERN = re.compile(r"<a (?:name|id)=[^<> ]*+>(?:</a>|(?![^<\n]*+</a>))|<!DOCTYPE[^<>]*+>", re.I)
_VOID_NAMES = {"br", "hr", "img", "wbr"}
_OPTIONAL_END_NAMES = {"p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody"}
_TABLE_COMPONENTS = {
    **{name: name for name in ("table", "thead", "tbody", "tr", "td", "th")},
    "tablerow": "tr",
    "tablecell": "td",
    "table.row": "tr",
    "table.cell": "td",
}
_COMMON_NAMES = {
    *_OPTIONAL_END_NAMES,
    *("a", "aside", "b", "blockquote", "center", "code", "del", "details", "div", "em", "font", "i", "ol", "pre", "s"),
    *("section", "span", "strong", "sub", "summary", "sup", "table", "u", "ul", "h1", "h2", "h3", "h4", "h5", "h6"),
}


def has_tags(text: str) -> bool:
    names = (match["name"].lower() for match in _find_tags(text))
    return any(name in (*_COMMON_NAMES, *_VOID_NAMES, "script", "style", "iframe") or ":" in name for name in names)


def render_tags(text: str, context: RenderContext) -> str:
    """Return `text` with its elements converted to Markdown, or removed if they are invisible."""
    if "<" not in text:
        return text
    text = _EMPTY_ELEMENT_PATTERN.sub("", text)
    if "<ac:" in text:
        text = re.sub(r"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)", lambda match: context.protect_text(match[1]), text)
    parts: list[str] = []
    position = 0
    for match in _find_tags(text):
        parts += [html.escape(text[position : match.start()], quote=False), _normalize_tag(match)]
        position = match.end()
    return convert_elements("".join(parts) + html.escape(text[position:], quote=False), context) if parts else text


def _find_tags(text: str) -> Iterator[re.Match[str]]:
    matches = list(_TAG_PATTERN.finditer(text))
    open_indexes: dict[str, list[int]] = {}
    paired_indexes: set[int] = set()
    for index, match in enumerate(matches):
        stack = open_indexes.setdefault(match["name"].lower(), [])
        if match["closing"] and stack:
            paired_indexes |= {stack.pop(), index}
        elif not (match["closing"] or match["empty"]):
            stack.append(index)
    for index, match in enumerate(matches):
        name = match["name"].lower()
        starts_line = text[match.start() - 1 : match.start()] in ("", "\n", ">")
        if (
            index in paired_indexes
            or (match["empty"] and ":" not in name.removeprefix("ac:").removeprefix("ri:"))
            or name in _VOID_NAMES
            or "=" in match["attributes"]
            or (name in _COMMON_NAMES and (match["closing"] or starts_line or "hidden" in match["attributes"]))
            or (name in _OPTIONAL_END_NAMES and not text[match.end() : match.end() + 1].isspace())
        ):
            yield match


def _normalize_tag(match: re.Match[str]) -> str:
    """Write a component as a custom element, so that `<Select>` or `<Title>` is not parsed as its HTML namesake."""
    name = match["name"]
    if name.lower() in _TABLE_COMPONENTS:
        name = _TABLE_COMPONENTS[name.lower()]
    elif not name or (name[0].isupper() and not name.isupper() and name.lower() not in _VOID_NAMES):
        name = f"component-{name.replace('.', '-')}"
    if match["closing"]:
        return f"</{name}>"
    attributes = re.sub(r'\shidden="false"', "", match["attributes"].replace("className=", "class="))
    is_empty = match["empty"] and name.lower() not in _VOID_NAMES
    return f"<{name}{attributes}>" + (f"</{name}>" if is_empty else "")
