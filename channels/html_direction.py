"""Renders Markdown as HTML with automatic text direction on each block."""

from markdown_it import MarkdownIt


def render_with_direction(parser: MarkdownIt, text: str) -> str:
    """Render `text` with `dir="auto"` per block, since a reply can mix directions, such as Arabic and English."""
    tokens = parser.parse(text)
    for token in tokens:
        # Top-level blocks only: dir="auto" ignores the text of descendants that have their own `dir`.
        if token.level == 0 and token.nesting == 1:
            token.attrSet("dir", "auto")
    html: str = parser.renderer.render(tokens, parser.options, {})
    return html
