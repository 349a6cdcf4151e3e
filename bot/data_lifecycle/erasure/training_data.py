"""Erases the training data derived from a person: FAQ phrasings, calibration examples, scores and vectors."""

import json
import uuid
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlmodel import Session, col, delete, select

from bot.corpus.repository import parse_source_row, split_batches
from bot.data_lifecycle.erasure.faq_questions import get_published_entry, remove_question
from bot.data_lifecycle.erasure.identifiers import SubjectIdentifiers
from bot.data_lifecycle.erasure.redaction import redact_value
from bot.data_lifecycle.erasure.subject_data import DataSubject
from bot.db.database import Database
from bot.db.models.corpus import SourceRow, VectorRow
from bot.db.models.evaluation import CalibrationRow, EvaluationRow
from bot.db.models.learning import FaqCandidate, FaqCandidateBase, HistoricalFaqCandidate
from bot.db.models.runs import CachedAnswerRow
from channels.messages import Person
from knowledge.search.catalog import compute_text_digest
from knowledge.search.texts import build_encoder_text

_DIGEST_CHARACTERS = 16
"""The length of the hexadecimal text digest at the end of `VectorRow.digest`."""


@dataclass(frozen=True, slots=True)
class PublishedQuestion:
    """A question by the subject that was published in an FAQ entry."""

    entry_key: int
    question: str


def find_published_questions(
    session: Session, subject: DataSubject, identifiers: SubjectIdentifiers
) -> list[PublishedQuestion]:
    candidates: list[FaqCandidateBase] = [
        *session.exec(select(FaqCandidate).where(subject.build_ownership_condition(col(FaqCandidate.conversation_id)))),
        *session.exec(select(HistoricalFaqCandidate).where(HistoricalFaqCandidate.requester_id == subject.person_id)),
    ]
    entries = {row.key: row for candidate in candidates if (row := get_published_entry(session, candidate)) and row.key}
    return [
        PublishedQuestion(key, question)
        for key, row in entries.items()
        for question in parse_source_row(row).questions
        if identifiers.matches_question(question)
    ]


def erase_training_data(
    session: Session,
    operator: Person,
    identifiers: SubjectIdentifiers,
    published_questions: Collection[PublishedQuestion],
    label_ids: Collection[int],
) -> list[str]:
    """Erase the subject's training data. Return the ids of the entries whose only question is theirs and was kept."""
    entries = {item.entry_key: session.get(SourceRow, item.entry_key) for item in published_questions}
    remaining_entry_ids = set()
    for item in published_questions:
        if row := entries[item.entry_key]:
            entries[item.entry_key] = remove_question(session, operator, row, item.question)
            if entries[item.entry_key] is row and row.file is None:
                remaining_entry_ids.add(row.id)
    session.exec(delete(CachedAnswerRow))  # its keys are hashes, so the subject's rows cannot be identified
    for calibration in session.exec(select(CalibrationRow)).all():
        content = json.loads(calibration.content)
        examples = [example for example in content["examples"] if not identifiers.matches_question(example["text"])]
        if examples != content["examples"]:
            # A new id makes every process reload the calibration.
            calibration.id, calibration.content = uuid.uuid4().hex, json.dumps(content | {"examples": examples})
    for evaluation in session.exec(select(EvaluationRow)).all():
        scores = json.loads(evaluation.content)
        retained_scores = [
            score
            for score in scores
            if score["id"] not in label_ids and not identifiers.global_mentions.has_match(str(score["id"]))
        ]
        if identifiers.global_mentions.has_match(evaluation.file):
            session.delete(evaluation)
        elif retained_scores != scores:
            evaluation.content = json.dumps(retained_scores)
    return sorted(remaining_entry_ids)


def find_mentioning_sources(session: Session, identifiers: SubjectIdentifiers) -> list[str]:
    """Return the file path of each source that mentions the subject, or its id if it was written in Deskhand."""
    source_names = {
        row.file or row.id
        for row in _iter_source_rows(session)
        if redact_value(values := [row.file, row.content], identifiers.global_mentions.redact_text) != values
    }
    return sorted(source_names)


def delete_orphaned_vectors(database: Database) -> None:
    """Delete every vector that no source or example uses. A vector can reveal its text, and records no author."""
    with database.open_read_session() as session:
        referenced_digests = {compute_text_digest(text) % 2**64 for text in _iter_encoded_texts(session)}
        names = session.exec(select(VectorRow.digest), execution_options={"yield_per": 5000})
        orphaned_names = [name for name in names if int(name[-_DIGEST_CHARACTERS:], 16) not in referenced_digests]
    for batch in split_batches(orphaned_names):
        with database.open_write_session() as session:
            session.exec(delete(VectorRow).where(col(VectorRow.digest).in_(batch)))


def _iter_encoded_texts(session: Session) -> Iterator[str]:
    for source in map(parse_source_row, _iter_source_rows(session)):
        yield from (build_encoder_text(source, index) for index in range(len(source.passages) + len(source.questions)))
    for content in session.exec(select(CalibrationRow.content)):
        yield from (example["text"] for example in json.loads(content)["examples"])


def _iter_source_rows(session: Session) -> Iterator[SourceRow]:
    return iter(session.exec(select(SourceRow), execution_options={"yield_per": 20}))
