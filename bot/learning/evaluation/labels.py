"""Reads a file of labelled questions, and resolves its labels to the sources visible to the requester."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlmodel import select

from bot.corpus.repository import StoredCorpus
from bot.db.database import Database
from bot.db.models.corpus import SourceRow
from bot.dry_run import BatchQuestion, read_questions
from bot.errors import UserError
from knowledge.query import SearchScope
from routing.confidence.training import LabelledQuery
from routing.questions import extract_queries

_MAX_LISTED_IDS = 5


def read_labelled_questions(path: Path) -> list[BatchQuestion]:
    questions = read_questions(path)
    if not questions:
        raise UserError(f'{path} is empty. Each line is like {{"id": "q1", "text": "…", "expect": ["refunds"]}}.')
    if unlabelled_question := next((question for question in questions if question.expect is None), None):
        raise UserError(
            f'{path}: question {unlabelled_question.id} has no "expect". List the ids of the sources that answer it, '
            "or give [] if none does."
        )
    return questions


def load_source_keys(database: Database, scope: SearchScope) -> dict[str, set[int]]:
    """Return the keys of the sources in `scope` by source id. Sources in different directories may share an id."""
    visible_keys = {
        listing.key for listing in StoredCorpus(database).list_source_metadata() if scope.includes_source(listing)
    }
    keys: dict[str, set[int]] = {}
    with database.open_read_session() as session:
        for source_id, key in session.exec(select(SourceRow.id, SourceRow.key)):
            if key in visible_keys:
                keys.setdefault(source_id, set()).add(key)
    return keys


def describe_unknown_ids(questions: Sequence[BatchQuestion], keys: Mapping[str, set[int]]) -> str | None:
    """Return a warning that lists the expected source ids missing from `keys` (usually typos), or None."""
    missing_ids = sorted(
        {source_id for question in questions for source_id in question.expect or () if source_id not in keys}
    )
    if not missing_ids:
        return None
    suffix = f" and {len(missing_ids) - _MAX_LISTED_IDS} more" if len(missing_ids) > _MAX_LISTED_IDS else ""
    return (
        f"No source visible to this requester has the id {', '.join(missing_ids[:_MAX_LISTED_IDS])}{suffix}. "
        "`deskhand knowledge list` shows the ids."
    )


def to_labels(
    questions: Sequence[BatchQuestion], keys: Mapping[str, set[int]]
) -> list[tuple[BatchQuestion, LabelledQuery]]:
    """Pair each question with its query and expected keys. A message with several queries is labelled by the first.

    A question whose expected sources are all unknown is omitted, since it is not known to be unanswerable.
    """
    labels = []
    for question in questions:
        expected_keys = frozenset(key for source_id in question.expect or () for key in keys.get(source_id, ()))
        if expected_keys or not question.expect:
            query = extract_queries(question.text, question.subject, question.history)[0]
            labels.append((question, LabelledQuery(query, expected_keys)))
    return labels
