"""Markdown block quotes."""


def format_blockquote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())
