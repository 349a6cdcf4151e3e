"""The state that the rendering steps of one page share."""

import re
from dataclasses import dataclass, field

from knowledge.readers.publication import Metadata, normalize_key

UNKNOWN_VALUE = "…"
MEDIA_NAME_PATTERN = re.compile(r"icon|image|img|figure|video|youtube|vimeo|logo|toc|divider|spacer|break|cardlist")
"""Matches the names of shortcodes and components that display no text of their own."""

# Unicode noncharacters, which are reserved for internal use.
_TOKEN_PATTERN = re.compile("\ufdd0(\\d+)\ufdd1")

_PAGE_VARIABLE_PATTERN = re.compile(r"(?:page|\$?front[mM]atter|\.?Params|\.Page)?\.(\w+)")
_LINE_PREFIX_PATTERN = re.compile(r"(?:[ \t>]|[-+*] |\d{1,3}[.)] ){0,50}")


def indent_continuation(text: str, line: str) -> str:
    """Indent the lines that `text` adds to `line`, so that they stay in its list item or quotation."""
    if "\n" not in text or not (prefix := _LINE_PREFIX_PATTERN.match(line)):
        return text
    return re.sub(r"\n(?=.)", "\n" + re.sub(r"[^\t>]", " ", prefix[0]), text)


@dataclass(slots=True)
class RenderContext:
    metadata: Metadata = field(default_factory=dict)
    is_mdx: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    unevaluated_expressions: dict[str, None] = field(default_factory=dict)
    _literals: list[str] = field(default_factory=list)

    def protect_text(self, text: str) -> str:
        """Return a token for `text`, which later steps must not change."""
        self._literals.append(self.restore_text(text))
        return f"\ufdd0{len(self._literals) - 1}\ufdd1"

    def restore_text(self, text: str) -> str:
        """Replace the tokens in `text`. A multi-line literal gets the indentation of its token."""

        def restore_line(line: str) -> str:
            return _TOKEN_PATTERN.sub(lambda token: indent_continuation(self._literals[int(token[1])], line), line)

        if "\ufdd0" not in text:
            return text
        return "\n".join(restore_line(line) if "\ufdd0" in line else line for line in text.split("\n"))

    def get_variable(self, name: str) -> str | None:
        """Return the value of a variable that the page itself defines."""
        page_variable = _PAGE_VARIABLE_PATTERN.fullmatch(name)
        value = self.metadata.get(normalize_key(page_variable[1])) if page_variable else self.variables.get(name)
        return None if value is None or isinstance(value, dict | list) else str(value)

    def record_unevaluated(self, source: str) -> None:
        self.unevaluated_expressions[" ".join(self.restore_text(source[:60]).split())] = None
