"""Phrasings that were added in Deskhand to FAQ entries that are defined in files."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlmodel import Session, col, select

from bot.db.models.corpus import PhrasingRow
from knowledge.sources import KnowledgeSource


def load_added_phrasings(session: Session, files: Collection[str]) -> dict[tuple[str, str], list[str]]:
    """Return the added phrasings of `files`, keyed by (file, entry id)."""
    phrasings: dict[tuple[str, str], list[str]] = {}
    for row in session.exec(select(PhrasingRow).where(col(PhrasingRow.file).in_(files))):
        phrasings.setdefault((row.file, row.id), []).append(row.text)
    return phrasings


def merge_phrasings(source: KnowledgeSource, phrasings: Sequence[str]) -> KnowledgeSource:
    """Append `phrasings` to an FAQ entry. They are sorted so that the next sync finds the entry unchanged."""
    if not source.questions:
        return source
    return replace(source, questions=tuple(dict.fromkeys([*source.questions, *sorted(phrasings)])))
