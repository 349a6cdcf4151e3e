"""Renders everything that a reader of a post sees (text, blocks, tables and forwarded posts) in Slack's markup."""

import re
from collections.abc import Iterable, Sequence

from channels.slack.markup import escape_text
from channels.slack.wire import SlackAttachment, SlackBlock, SlackFile, SlackPost

_WORD_PATTERN = re.compile(r"[^\W_]+")
_LINE_CONTENT_PATTERN = re.compile(r"\S(?:.*\S)?")
_STYLE_MARKERS = {"strike": "~", "code": "`", "bold": "*"}
_FORM_LABEL_PATTERN = re.compile(r"^\*[^*\n]++\*:? *+\n(?=[^*\n])|^\*[^*\n]++(?:(?<=:)\*|\*:) ++", re.MULTILINE)
"""Matches a bold label above its value, or before it with a colon."""
_EMPTY_FALLBACK = "[no preview available]"
_CONTROL_TYPES = {"actions", "button", "context_actions", "input"}


def render_post(post: SlackPost) -> str:
    """Return the content of `post`, followed by that of the posts that it forwards."""
    forwarded_texts = (_render_attachment(attachment) for attachment in post.attachments if attachment.is_forward)
    return _join_nonblank("\n\n", [render_own_content(post), *forwarded_texts])


def render_own_content(post: SlackPost) -> str:
    """Return what the author of `post` wrote, without forwarded posts and link previews."""
    attachments = (item for item in post.attachments if not (item.is_forward or item.is_link_preview))
    return _join_nonblank("\n\n", [_merge_blocks(post.text, post.blocks), *map(_render_attachment, attachments)])


def render_form_values(post: SlackPost, requester_id: str) -> str:
    """Return a workflow's `post` without its field labels, and without an opening line that names `requester_id`."""
    values, label_count = _FORM_LABEL_PATTERN.subn("", markup := render_post(post))
    first_line = markup.partition("\n")[0]
    is_attribution = label_count and f"<@{requester_id}>" in first_line and "?" not in first_line
    return values.removeprefix(f"{first_line}\n") if is_attribution else values


def list_files(post: SlackPost) -> list[SlackFile]:
    """Return the files of `post` and of the posts that it forwards."""
    return [*post.files, *(file for item in post.attachments if item.is_forward for file in item.files)]


def _merge_blocks(text: str, blocks: Sequence[SlackBlock]) -> str:
    """Return the content of `text` and `blocks` once. `text` can repeat the blocks, summarize them or precede them."""
    block_texts = list(map(_render_block, blocks))
    rendered_blocks, text_words = _join_nonblank("\n", block_texts), _extract_words(text)
    if rendered_blocks and text_words <= _extract_words(rendered_blocks):
        return rendered_blocks
    return _join_nonblank("\n", [text, *(item for item in block_texts if not _extract_words(item) <= text_words)])


def _render_attachment(attachment: SlackAttachment) -> str:
    blocks = [*attachment.blocks, *(block for item in attachment.message_blocks for block in item.message.blocks)]
    parts = [
        attachment.pretext,
        _format_link(attachment.title_link, attachment.title) if attachment.title_link else attachment.title,
        _merge_blocks(attachment.text, blocks),
        *(_join_nonblank(": ", (field.title, str(field.value))) for field in attachment.fields),
        *(_render_attachment(nested) for nested in attachment.attachments if not nested.is_link_preview),
    ]
    return _join_nonblank("\n", parts) or attachment.fallback.replace(_EMPTY_FALLBACK, "")


def _render_block(block: SlackBlock | str | None) -> str:
    """Render a block or an element. One of an unknown type yields the text of its known fields."""
    if not isinstance(block, SlackBlock):
        return block or ""
    if block.type in _CONTROL_TYPES:
        return ""
    if (inline_text := _render_inline_element(block)) is not None:
        return inline_text
    children = list(map(_render_block, block.elements))
    match block.type:
        case "rich_text_section":
            return "".join(children)
        case "rich_text_preformatted":
            return f"```\n{''.join(children)}\n```"
        case "rich_text_quote":
            return "\n".join(f"&gt; {line}" for line in "".join(children).splitlines())
        case "rich_text_list":
            return "\n".join(
                f"{number}. {item}" if block.style == "ordered" else f"• {item}"
                for number, item in enumerate(children, block.offset + 1)
            )
    labels = (block.title, block.subtitle, block.text, block.body, block.description, *block.fields)
    rows = (" | ".join(" ".join(_render_block(cell).split()) for cell in row) for row in block.rows)
    return _join_nonblank("\n", [*map(_render_block, labels), *children, *rows]) or block.alt_text


def _render_inline_element(element: SlackBlock) -> str | None:
    """Return the markup of a text or inline element, or None if `element` is neither."""
    text = element.text if isinstance(element.text, str) else ""
    match element.type:
        case "text" if isinstance(element.style, dict):
            marker = next((marker for style, marker in _STYLE_MARKERS.items() if element.style.get(style)), "")
            return _LINE_CONTENT_PATTERN.sub(rf"{marker}\g<0>{marker}", escape_text(text))
        case "text" | "raw_text" | "plain_text" | "markdown":
            return escape_text(text)
        case "raw_number":
            return escape_text(text or str(element.value))
        case "link" | "message_mention" if element.url:
            return _format_link(escape_text(element.url), escape_text(text))
        case "user":
            return f"<@{element.user_id}>"
        case "usergroup":
            return f"<!subteam^{element.usergroup_id}>"
        case "channel":
            return f"<#{element.channel_id}>"
        case "broadcast":
            return f"<!{element.range}>"
        case "emoji":
            return f":{element.name}:"
        case "date":
            return escape_text(element.fallback or text)
        case "color":
            return escape_text(str(element.value))
    return None


def _format_link(url: str, label: str) -> str:
    return f"<{url}|{label}>" if label else f"<{url}>"


def _extract_words(markup: str) -> set[str]:
    return set(_WORD_PATTERN.findall(markup))


def _join_nonblank(separator: str, texts: Iterable[str]) -> str:
    return separator.join(text.strip("\n") for text in texts if text.strip())
