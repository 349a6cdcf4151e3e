"""Converts Confluence's storage format, which is XHTML with `ac:` and `ri:` elements, to the HTML that it displays."""

import html
import re

from bs4 import BeautifulSoup, Tag

_CDATA_PATTERN = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_EMPTY_ELEMENT_PATTERN = re.compile(r"""<((?:ac|ri):[\w-]++|time)((?:"[^"]*+"|'[^']*+'|[^<>"'/])*+)/>""")
_HTML_NAMES = {
    **dict.fromkeys(("ac:rich-text-body", "ac:layout-cell", "ac:adf-content"), "div"),
    "ac:plain-text-body": "pre",
    "ac:task-list": "ul",
    "ac:task": "li",
}
_UNDISPLAYED_NAMES = {
    *("ac:parameter", "ac:default-parameter", "ac:placeholder", "ac:image", "ac:adf-attribute"),
    *("ac:task-id", "ac:task-uuid", "ac:task-status"),
}
# Macros whose body is a comment, or is displayed only to some users.
_RESTRICTED_MACRO_PATTERN = re.compile(r"hid(?:e|den)|show-?(?:if|to)|comment|restrict")
_EMOTICONS = {"tick": "✓", "cross": "✗", "warning": "⚠", "plus": "+", "minus": "−"}


def is_storage_format(page: Tag) -> bool:
    return any(isinstance(node, Tag) and node.name.startswith("ac:") for node in page.descendants)


def parse_storage_format(text: str) -> BeautifulSoup:
    # An HTML parser reads CDATA as a comment, and an XML parser rejects the undeclared prefixes and entities.
    text = _CDATA_PATTERN.sub(lambda match: html.escape(match[1]), text)
    page = BeautifulSoup(_EMPTY_ELEMENT_PATTERN.sub(r"<\1\2></\1>", text), "lxml")
    convert_macros(page)
    return page


def convert_macros(page: BeautifulSoup) -> None:
    for element in page.find_all(re.compile("^ac:")):
        if element.name in ("ac:structured-macro", "ac:macro"):
            _convert_macro(page, element)
        elif element.name == "ac:link":
            _convert_link(element)
        elif element.name == "ac:emoticon":
            element.string = _EMOTICONS.get(str(element.get("ac:name")), str(element.get("ac:emoji-fallback", "")))
        elif element.name in _UNDISPLAYED_NAMES or (
            element.name == "ac:adf-fallback" and element.find_previous_sibling("ac:adf-node")
        ):
            element.clear()
        else:
            element.name = _HTML_NAMES.get(element.name, element.name)
    for time in page.select("time[datetime]:empty"):
        time.string = str(time.attrs.pop("datetime"))


def _convert_macro(page: BeautifulSoup, macro: Tag) -> None:
    name = str(macro.get("ac:name"))
    parameters = {
        parameter.get("ac:name"): parameter.get_text().strip()
        for parameter in macro.find_all("ac:parameter", recursive=False)
    }
    title = parameters.get("key" if name == "jira" else "title", "")
    if _RESTRICTED_MACRO_PATTERN.search(name) or parameters.get("hidden") == "true":
        macro.clear()
    elif name in ("status", "jira"):
        macro.string = title
    elif name == "html" and (body := macro.find("ac:plain-text-body")):
        body.replace_with(BeautifulSoup(body.get_text(), "lxml"))
    elif title and macro.find("ac:rich-text-body", recursive=False):
        macro.name = "details" if name == "expand" else "div"
        macro.insert(0, page.new_tag("summary" if name == "expand" else "strong", string=title))


def _convert_link(link: Tag) -> None:
    target = link.find(re.compile("^ri:"))
    attributes = target.attrs if target else {}
    if not link.get_text().strip():
        names = ("ri:content-title", "ri:filename", "ri:value", "ri:space-key")
        link.string = str(next((attributes[name] for name in names if name in attributes), link.get("ac:anchor", "")))
    if "ri:value" in attributes:
        link.name, link["href"] = "a", attributes["ri:value"]
