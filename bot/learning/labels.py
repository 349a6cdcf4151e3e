"""Derives labelled questions from reviews, feedback, drafts and backtests. All functions are synchronous."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlmodel import Session, col, or_, select

from bot.db.database import Database
from bot.db.models.conversations import Conversation, TranscriptMessage
from bot.db.models.learning import HistoricalQuestion, QuestionReview
from bot.db.models.runs import Run, SourceSnapshot
from bot.dry_run import BatchQuestion
from bot.learning.generalization import find_paraphrase_index, generalize_answer
from bot.learning.pii import PiiContext
from bot.learning.review import IS_FAQ_TRAFFIC
from knowledge.query import ConversationTurn
from knowledge.sources import Audience
from routing.masking import mask_secrets

LabelOrigin = Literal[
    "sample", "history", "review", "thumbs_up", "thumbs_down", "draft_sent", "draft_edited", "draft_discarded"
]
_MAX_HISTORY_TURNS = 6


@dataclass(frozen=True, slots=True)
class LabelledQuestion:
    question: BatchQuestion
    """Its id is the one shown in the review queue."""
    origin: LabelOrigin
    audience: Audience

    def to_dict(self) -> dict[str, object]:
        """Return a line of the labels file that `deskhand calibrate` and `deskhand eval` read."""
        return self.question.model_dump(mode="json", exclude_defaults=True) | {
            "origin": self.origin,
            "audience": self.audience,
        }


def list_labelled_questions(
    database: Database, audience: Audience | None = None, *, sample_only: bool = False
) -> list[LabelledQuestion]:
    """Return the labelled questions. A reviewer's label overrides one inferred from feedback or a draft."""
    query = select(Run, QuestionReview).outerjoin(QuestionReview).where(IS_FAQ_TRAFFIC).order_by(col(Run.id))
    if audience:
        query = query.where(Run.audience == audience)
    if sample_only:
        query = query.where(QuestionReview.state == "labelled", col(QuestionReview.is_sampled))
    else:
        has_feedback = or_(col(Run.feedback).is_not(None), col(Run.review).is_not(None))
        query = query.where(or_(QuestionReview.state == "labelled", has_feedback))
    with database.open_read_session() as session:
        return [
            LabelledQuestion(_build_question(session, run, expected_ids), origin, run.audience)
            for run, review in session.exec(query).all()
            for origin, expected_ids in _derive_label(session, run, review)
        ] + _load_historical_labels(session, audience)


def find_paraphrased_source(reply: str, candidates: Sequence[SourceSnapshot]) -> tuple[str, ...]:
    """Return the id of the candidate that an agent's `reply` paraphrases, if any, as the inferred label."""
    answer = generalize_answer(reply, PiiContext(frozenset(), ""))
    index = find_paraphrase_index(answer, [candidate.text for candidate in candidates])
    return () if index is None else (candidates[index].id,)


def _load_historical_labels(session: Session, audience: Audience | None) -> list[LabelledQuestion]:
    """Return the labelled questions from backtests, which were sampled at random and so belong to the sample."""
    query = (
        select(HistoricalQuestion).where(HistoricalQuestion.state == "labelled").order_by(col(HistoricalQuestion.id))
    )
    return [
        LabelledQuestion(
            BatchQuestion(id=row.id, text=row.question, subject=row.subject, expect=row.expected_ids),
            "history",
            row.audience,
        )
        for row in session.exec(query)
        if audience in (None, row.audience)
    ]


def _derive_label(
    session: Session, run: Run, review: QuestionReview | None
) -> Iterator[tuple[LabelOrigin, tuple[str, ...]]]:
    if review and review.state != "waiting":
        if review.state == "labelled":
            yield "sample" if review.is_sampled else "review", review.expected_ids
    elif run.action != "answer":
        return
    elif run.review == "edited":
        yield "draft_edited", find_paraphrased_source(run.edited_text, run.candidates)
    elif run.review == "discarded":
        yield "draft_discarded", find_paraphrased_source(_get_next_agent_reply(session, run), run.candidates)
    elif run.feedback == "not_helpful":
        yield "thumbs_down", find_paraphrased_source(_get_next_agent_reply(session, run), run.candidates)
    else:
        yield "thumbs_up" if run.feedback else "draft_sent", tuple(source.id for source in run.cited_sources)


def _get_next_agent_reply(session: Session, run: Run) -> str:
    query = select(TranscriptMessage.text).where(
        TranscriptMessage.conversation_id == run.conversation_id, TranscriptMessage.created_at >= run.created_at
    )
    return "\n\n".join(
        session.exec(query.where(TranscriptMessage.speaker == "agent").order_by(col(TranscriptMessage.id)).limit(3))
    )


def _build_question(session: Session, run: Run, expected_ids: tuple[str, ...]) -> BatchQuestion:
    query = select(TranscriptMessage).where(
        TranscriptMessage.conversation_id == run.conversation_id, col(TranscriptMessage.speaker).in_(("asker", "bot"))
    )
    earlier_messages = session.exec(
        query.where(TranscriptMessage.created_at <= run.created_at).order_by(col(TranscriptMessage.id))
    ).all()
    turns = [
        ConversationTurn("user" if message.speaker == "asker" else "assistant", message.text)
        for message in earlier_messages
    ]
    while turns and turns[-1].role == "user":  # trailing user turns are the question, not its history
        turns.pop()
    history = tuple(replace(turn, text=mask_secrets(turn.text)) for turn in turns[-_MAX_HISTORY_TURNS:])
    subject = "" if history else session.get_one(Conversation, run.conversation_id).subject
    return BatchQuestion(
        id=run.id, text=mask_secrets(run.question), subject=mask_secrets(subject), history=history, expect=expected_ids
    )
