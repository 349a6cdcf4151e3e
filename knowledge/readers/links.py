"""Maps the files of an ingested directory to the URLs at which they are published."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

lazy from yarl import URL

from knowledge.errors import KnowledgeError
from knowledge.readers.documents import MARKDOWN_INDEX_STEMS, MARKDOWN_SUFFIXES, normalize_web_url
from knowledge.readers.files import HTML_SUFFIXES

_PLACEHOLDER_PATTERN = re.compile(r"\{(?:path|stem)\}")


@dataclass(frozen=True, slots=True)
class BaseUrl:
    """The files below `directory` are published below `url`, which is a result of `parse_base_url`."""

    directory: Path
    url: str

    def build_link(self, file_path: Path) -> str:
        path = PurePosixPath(file_path.relative_to(self.directory).as_posix())
        if _PLACEHOLDER_PATTERN.search(self.url):
            return self.url.format(path=quote(str(path)), stem=quote(str(path.with_suffix(""))))
        return self.url + quote(_get_published_path(path))


def parse_base_url(text: str) -> str:
    """Return a URL that ends in a slash, or one with `{path}` or `{stem}`. Raises KnowledgeError for invalid `text`."""
    url = normalize_web_url(text.strip())
    prefix, *suffixes = _PLACEHOLDER_PATTERN.split(url)
    if re.match(r"[^/]*(?://)?[^/?#]*@", text):
        raise KnowledgeError("--base-url must not contain a user name or password, which replies would show")
    try:
        has_host = bool(re.fullmatch(r"[\w.:-]+", URL(prefix).host or ""))
    except ValueError:
        has_host = False
    if not has_host:
        raise KnowledgeError(f"--base-url ({text!r}) must be an http or https URL, such as https://shop.example/help/")
    if re.search(r"[{}]", "".join([prefix, *suffixes])) or (suffixes and prefix.count("/") < 3):
        raise KnowledgeError(
            f"--base-url ({text!r}) accepts only the placeholders {{path}} and {{stem}}, after the host"
        )
    if suffixes:
        return url
    if "?" in url or "#" in url:
        raise KnowledgeError(
            f"--base-url ({text!r}) has a query or fragment; remove it, or mark the file's position with {{path}}"
        )
    return url.rstrip("/") + "/"


def _get_published_path(path: PurePosixPath) -> str:
    """Static site generators drop a Markdown suffix, and serve an index page at its directory's URL."""
    suffix = path.suffix.lower()
    is_markdown = suffix in MARKDOWN_SUFFIXES
    if (is_markdown and path.stem.lower() in MARKDOWN_INDEX_STEMS) or (
        suffix in HTML_SUFFIXES and path.stem == "index"
    ):
        return str(path).removesuffix(path.name)
    return str(path.with_suffix("") if is_markdown else path)
