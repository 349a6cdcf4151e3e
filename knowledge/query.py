"""Search queries, scopes and hits."""

from dataclasses import dataclass
from typing import Literal

from knowledge.sources import Audience, KnowledgeSource, Passage, SourceMetadata


@dataclass(frozen=True, slots=True)
class SearchScope:
    """The sources that a search may return. The team audience includes public ones; an empty filter matches all."""

    audience: Audience
    collections: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()

    def includes_source(self, metadata: SourceMetadata) -> bool:
        return (
            (self.audience == "team" or metadata.audience == "public")
            and (not self.collections or metadata.collection in self.collections)
            and (not self.categories or metadata.category in self.categories)
        )


@dataclass(frozen=True, slots=True)
class ConversationTurn:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class SearchQuery:
    text: str
    subject: str = ""
    history: tuple[ConversationTurn, ...] = ()


@dataclass(frozen=True, slots=True)
class SearchHit:
    """A source with its best passage."""

    key: int
    id: str
    title: str
    url: str
    audience: Audience
    is_faq: bool
    passage: Passage
    score: float
    """The source's score, normalized over all candidates, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class SourceMatch:
    """The parts of a source that match a query, best match first."""

    source: KnowledgeSource
    passage_indexes: tuple[int, ...]
    """Indexes into `source.passages`. The first is the hit's passage."""
    question_indexes: tuple[int, ...]
    """Indexes into `source.questions`."""
