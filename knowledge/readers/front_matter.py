"""Separates a page's YAML, TOML or JSON front matter from its text."""

import json
import re
import tomllib

import yaml
from frontmatter.default_handlers import BaseHandler

from knowledge.errors import KnowledgeError
from knowledge.nesting import DepthLimitedLoader, load_json
from knowledge.readers.publication import Metadata, normalize_keys

_DESCRIPTION = "its front matter"
_YAML_KEY_PATTERN = re.compile(r"^[\w\"'-]+ *:", re.MULTILINE)
# Pelican and MultiMarkdown write the keys without delimiters.
_BARE_HEADER_PATTERN = re.compile(r"(?i)title: .*\n(?:\w+: .*\n)++(?=\n)")


def load_yaml(text: str, description: str, loader: type[DepthLimitedLoader] = DepthLimitedLoader) -> object:
    """Parse YAML with every scalar as a string, so that the answer `No` and the id `010` are preserved."""
    try:
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise KnowledgeError(f"{description} is not valid YAML ({' '.join(str(error).split())})") from error


class _YamlHandler(BaseHandler):
    """Unlike the library's handler, this one limits nesting and keeps scalars as strings."""

    FM_BOUNDARY = re.compile(r"^(?:-{3,}+(?:yaml|json)?|\.\.\.)[ \t]*$", re.MULTILINE)

    def load(self, fm: str) -> dict[str, object]:
        try:
            metadata = load_yaml(fm, _DESCRIPTION)
        except KnowledgeError:
            if _YAML_KEY_PATTERN.search(fm):
                raise
            metadata = fm
        if isinstance(metadata, dict) or (metadata is None and "#" not in fm):
            return metadata or {}
        raise _NotFrontMatterError


class _TomlHandler(BaseHandler):
    FM_BOUNDARY = re.compile(r"(?:\A---toml|^\+{3,}+|(?<=\n)---)[ \t]*$", re.MULTILINE)

    def load(self, fm: str) -> dict[str, object]:
        try:
            return tomllib.loads(fm)
        except tomllib.TOMLDecodeError as error:
            raise KnowledgeError(f"{_DESCRIPTION} is not valid TOML ({error})") from error


class _NotFrontMatterError(Exception):
    """The delimiters are horizontal rules around text."""


_HANDLERS = (_YamlHandler(), _TomlHandler())


def split_front_matter(text: str) -> tuple[Metadata, str]:
    """Return the metadata and the text after it. Raises KnowledgeError if the metadata is invalid."""
    page = text.lstrip()
    if re.match(r'\{\s*"', page):
        return _split_json(page)
    if header := _BARE_HEADER_PATTERN.match(page):
        return normalize_keys(dict(line.split(": ", 1) for line in header[0].split("\n")[:-1])), page[header.end() :]
    if not (handler := next((handler for handler in _HANDLERS if handler.detect(page)), None)):
        return {}, text
    try:
        source, body = handler.split(page)
    except ValueError:
        if re.match(r"\s*[\w-]+ *[:=]", page.partition("\n")[2]):
            raise KnowledgeError(f"{_DESCRIPTION} has no closing {page[:3]} line; add one") from None
        return {}, text
    try:
        return normalize_keys(handler.load(source)), body
    except _NotFrontMatterError:
        return {}, text


def _split_json(page: str) -> tuple[Metadata, str]:
    try:
        _, end = json.JSONDecoder().raw_decode(page)
    except json.JSONDecodeError as error:
        raise KnowledgeError(f"line {error.lineno} of {_DESCRIPTION} is not valid JSON ({error.msg})") from error
    return normalize_keys(load_json(page[:end])), page[end:]
