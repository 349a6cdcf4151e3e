"""Knowledge sources, their passages, and the `Corpus` storage interface."""

import datetime
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

Audience = Literal["public", "team"]


@dataclass(frozen=True, slots=True)
class Passage:
    headings: tuple[str, ...]
    text: str
    """Markdown that can be quoted to the requester."""


@dataclass(frozen=True, slots=True)
class KnowledgeSource:
    """A document or an FAQ entry. An entry has `questions`, and its only passage is its stored answer."""

    id: str
    title: str
    passages: tuple[Passage, ...]
    questions: tuple[str, ...] = ()
    category: str = ""
    url: str = ""
    date: datetime.date | None = None


@dataclass(frozen=True, slots=True)
class SourceMetadata:
    """The attributes of a source that search filters use."""

    key: int
    """Never reused. It changes when the content changes, but not when only the audience or collection does."""
    audience: Audience
    collection: str
    category: str
    is_faq: bool


class Corpus(Protocol):
    """The storage from which the index is built. Methods are blocking and thread-safe."""

    def get_version(self) -> str:
        """Return a token that changes with any source or its metadata. Called for every query, so it must be cheap."""

    def list_source_metadata(self) -> list[SourceMetadata]: ...

    def get_sources(self, keys: Collection[int]) -> dict[int, KnowledgeSource]:
        """Return the sources by key, omitting keys that no longer exist."""

    def get_vectors(self, digests: Collection[str]) -> dict[str, bytes]:
        """Return the stored embeddings among `digests`. A digest identifies an encoder and a text."""

    def save_vectors(self, vectors: Mapping[str, bytes]) -> None: ...
