"""Splits Markdown into passages under their headings.

Only block structure is needed, and a full CommonMark parse in Python is slower than all other ingestion steps combined.
"""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from knowledge.readers.chunking import chunk_blocks
from knowledge.sources import Passage

type LinkResolver = Callable[[str], str]
"""Returns the absolute URL for a link's target, or "" if there is none."""

SECTION_END = "######"
"""An empty heading, which ends the section of a preceding lowest-level heading."""

# Converters sometimes join the next paragraph to a closing fence.
FENCED_CODE = (
    r"(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+).*+(?:\n.*+)*?"
    r"(?:\n[ \t>]*+(?P=fence)[`~]*+(?:[ \t]*$|(?=<a |(?-i:[A-Z][a-z]++) \w))|\Z)"
)

_CODE_PATTERN = re.compile(rf"^[ \t]*+(?:(?:[-+*]|\d+[.)]) ++)?{FENCED_CODE}", re.MULTILINE)
_HEADING_PATTERN = re.compile(
    r"^ {0,3}(#{1,6})(?:[ \t\xa0　]+(.*))?$|(?:\A|(?<=\n\n))([^\s|>+*#-].*)\n(={3,}|-{3,})[ \t]*$", re.MULTILINE
)
_BLOCK_END_PATTERN = re.compile(r"\n(?:[ \t]*\n)+")
_LIST_ITEM_PATTERN = re.compile(r"^ {0,3}(?:[-+*]|\d+[.)]) ", re.MULTILINE)
_HORIZONTAL_RULE_PATTERN = re.compile(r"[-*_ ]{3,}")
_LINK_LABEL_PATTERN = r"(?:[^\[\]\\\n]|\\.){0,500}+"
_IMAGE_PATTERN = rf"!\[{_LINK_LABEL_PATTERN}\]\((?:[^()\n]|\([^()\n]{{0,200}}\))*+\)"
_TABLE_OF_CONTENTS_PATTERN = re.compile(
    rf"(?:\*\*[^*\n]+\*\* *\n)?(?: *(?:[-+*]|\d+\.) +\[{_LINK_LABEL_PATTERN}\]\(#[^)\n]*\) *(?:\n|\Z))++"
)
_INLINE_MARKUP_PATTERN = re.compile(
    r"(?=[`!\[\\&])(?:(?P<code>``[^\n]{1,500}?``|`[^`\n]+`)"
    r"|\\(?!\]\()(?P<escaped>[!-/:-@\[-`{-~])"
    rf"|{_IMAGE_PATTERN}"
    rf"|\[(?P<label>(?:{_IMAGE_PATTERN}|[^\[\]\\\n]|\\.|\[[^\[\]\n]{{0,100}}\]|\n(?!\n)){{0,500}}+)\]"
    r"\( *(?P<target><[^<>\n]*>|(?:[^()\s]|\([^()\s]*\)){0,2000}+)(?: +(?:\"[^\"\n]*\"|'[^'\n]*'))? *\)"
    r"|(?P<entity>&#?\w{2,31};))"
)
# Without its backslash, each of these could start emphasis, code, a tag or a table cell.
_RESERVED_CHARACTERS = "*`<|\\"
_HEADING_MARKUP_PATTERN = re.compile(r"\{#[^{}]*\}|(?<=\s)#+\s*$|(?<!\\)(?:\*+|`+)|\\(.)|\[([^\[\]]*)\]\([^()]*\)")


@dataclass(frozen=True, slots=True)
class _MarkdownHeading:
    level: int
    text: str


def split_passages(markdown: str, resolve_link: LinkResolver) -> tuple[str, list[Passage]]:
    """Return the title (the leading top-level heading, or "") and the passages. Heading paths exclude the title."""
    parts = list(_parse_parts(markdown, resolve_link))
    title = ""
    if parts and isinstance(first_part := parts[0], _MarkdownHeading):
        has_sibling_heading = any(
            isinstance(part, _MarkdownHeading) and part.level <= first_part.level for part in parts[1:]
        )
        if first_part.level == 1 or not has_sibling_heading:
            title, parts = first_part.text, parts[1:]

    passages: list[Passage] = []
    heading_path: list[_MarkdownHeading] = []
    blocks: list[str] = []
    for part in [*parts, _MarkdownHeading(0, "")]:
        if isinstance(part, str):
            blocks.append(part)
            continue
        headings = tuple(heading.text for heading in heading_path if heading.text)
        passages += [Passage(headings, text) for text in chunk_blocks(blocks)]
        heading_path, blocks = [*(heading for heading in heading_path if heading.level < part.level), part], []
    return title, passages


def flatten_markdown(markdown: str, resolve_link: LinkResolver) -> str:
    """Return `markdown` as the text of one passage, with its headings in bold."""
    parts = _parse_parts(markdown, resolve_link)
    return "\n\n".join(
        filter(None, (part if isinstance(part, str) else part.text and f"**{part.text}**" for part in parts))
    )


def _parse_parts(markdown: str, resolve_link: LinkResolver) -> Iterator[_MarkdownHeading | str]:
    position = 0
    for match in _CODE_PATTERN.finditer(markdown):
        yield from _parse_prose(markdown[position : match.start()], resolve_link)
        yield match[0]
        position = match.end()
    yield from _parse_prose(markdown[position:], resolve_link)


def _parse_prose(prose: str, resolve_link: LinkResolver) -> Iterator[_MarkdownHeading | str]:
    prose, position = prose.lstrip("\n"), 0
    for match in _HEADING_PATTERN.finditer(prose):
        yield from _split_blocks(prose[position : match.start()], resolve_link)
        level = len(match[1]) if match[1] else 1 if match[4][0] == "=" else 2
        text = _HEADING_MARKUP_PATTERN.sub(
            lambda markup: markup[1] or markup[2] or "", _clean_inline_markup(match[2] or match[3] or "", resolve_link)
        )
        yield _MarkdownHeading(level, " ".join(text.split()))
        position = match.end()
    yield from _split_blocks(prose[position:], resolve_link)


def _split_blocks(prose: str, resolve_link: LinkResolver) -> Iterator[str]:
    """Split `prose` at blank lines, keeping each list as one block."""
    items: list[str] = []
    for raw_block in _BLOCK_END_PATTERN.split(prose):
        raw_block = raw_block.strip("\n")
        if (
            _TABLE_OF_CONTENTS_PATTERN.fullmatch(raw_block)
            or _HORIZONTAL_RULE_PATTERN.fullmatch(raw_block)
            or not (block := _clean_inline_markup(raw_block, resolve_link).rstrip())
        ):
            continue
        if items and not (_LIST_ITEM_PATTERN.match(block) or block.startswith(("  ", "\t"))):
            yield "\n\n".join(items)
            items = []
        if items or _LIST_ITEM_PATTERN.search(block):
            items.append(block)
        else:
            yield block.lstrip()
    if items:
        yield "\n\n".join(items)


def _format_link(label: str, target: str) -> str:
    if target.startswith("tel:"):  # Slack and plain-text mail cannot link a telephone number.
        number = target.removeprefix("tel:")
        return label if re.search(r"\d{3}", re.sub(r"\W", "", label)) else f"{label} ({number})"
    return f"[{label}]({target})" if label.strip() and target else label


def _clean_inline_markup(text: str, resolve_link: LinkResolver) -> str:
    """Remove redundant escapes, images and links that cannot be resolved."""

    def replace_markup(match: re.Match[str]) -> str:
        if escaped_character := match["escaped"]:
            return match[0] if escaped_character in _RESERVED_CHARACTERS else escaped_character
        if match["label"] is not None:
            label, target = (
                _clean_inline_markup(match["label"], resolve_link),
                resolve_link(match["target"].strip("<>").replace("&amp;", "&")),
            )
            return _format_link(label, target)
        return match["code"] or html.unescape(match["entity"] or "").replace("<", "\\<")

    return _INLINE_MARKUP_PATTERN.sub(replace_markup, text)
