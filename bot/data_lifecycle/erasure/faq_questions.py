"""Removes a requester's question from the FAQ entry that was published from their conversation."""

from dataclasses import replace

from sqlmodel import Session

from bot.corpus.repository import build_source_row, bump_corpus_version, parse_source_row
from bot.db import audit_log
from bot.db.models.corpus import PhrasingRow, SourceRow
from bot.db.models.learning import FaqCandidateBase, FaqRetraction
from bot.learning.faq import find_entry_row
from channels.messages import Person


def get_published_entry(session: Session, candidate: FaqCandidateBase) -> SourceRow | None:
    return find_entry_row(session, candidate.entry_id, candidate.entry_file) if candidate.state == "published" else None


def remove_question(session: Session, actor: Person, row: SourceRow, question: str) -> SourceRow:
    """Remove `question` and return the resulting row. An entry's only question, or one from its file, is kept."""
    source = parse_source_row(row)
    remaining_questions = tuple(phrasing for phrasing in source.questions if phrasing != question)
    phrasing_row = session.get(PhrasingRow, (row.file, row.id, question)) if row.file else None
    if remaining_questions in ((), source.questions) or (row.file and not phrasing_row):
        return row
    updated_row = build_source_row(
        replace(source, title=remaining_questions[0], questions=remaining_questions),
        row.audience,
        row.collection,
        row.file,
    )
    for obsolete_row in filter(None, (phrasing_row, row)):
        session.delete(obsolete_row)
    session.add(updated_row)
    session.flush()
    bump_corpus_version(session)
    audit_log.record_audit_event(session, actor, f"removed a phrasing from FAQ entry {row.id}")
    return updated_row


def unpublish_candidate(session: Session, actor: Person, candidate: FaqCandidateBase) -> None:
    """Remove `candidate`'s question from its entry, or retract the entry if it has no other question."""
    if (row := get_published_entry(session, candidate)) is None:
        return
    source = parse_source_row(row)
    if row.file or source.questions != (candidate.question,):
        remove_question(session, actor, row, candidate.question)
        return
    session.add(FaqRetraction(entry_id=row.id, answer=source.passages[0].text))
    session.delete(row)
    bump_corpus_version(session)
    audit_log.record_audit_event(session, actor, f"retracted FAQ entry {row.id}")
