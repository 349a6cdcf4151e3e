"""Routes labelled questions, scores the decisions, and stores the scores of the latest run."""

import hashlib
import time
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from bot.db.database import Database
from bot.db.models.evaluation import EvaluationRow
from bot.dry_run import BatchQuestion
from bot.learning.evaluation.metrics import QuestionScore
from routing.request import Caller
from routing.router import Router

_SCORES_ADAPTER = TypeAdapter(list[QuestionScore])


async def score_questions(
    router: Router, questions: Sequence[BatchQuestion], caller: Caller, assistant: str
) -> AsyncIterator[QuestionScore]:
    """Score `questions` sequentially, so that no latency includes waiting for another question or a model load."""
    for question in questions:
        request = question.to_request(caller, assistant)
        if question is questions[0]:
            await router.preload_models(request)
        started_at = time.perf_counter()
        decision = await router.route_request(request)
        source_ids = dict.fromkeys(hit.id for hit in decision.sources)
        yield QuestionScore(
            id=question.id,
            question_digest=hashlib.sha256(question.model_dump_json(exclude={"id"}).encode()).hexdigest()[:16],
            is_answerable=bool(question.expect),
            action=decision.outcome.action,
            rank=next(
                (rank for rank, source_id in enumerate(source_ids, 1) if source_id in (question.expect or ())), None
            ),
            confidence=round(decision.confidence, 6),
            model_calls=decision.model_call_count,
            tokens=decision.token_count,
            cost_usd=decision.cost_usd,
            latency_ms=1000 * (time.perf_counter() - started_at),
            model_failure=decision.model_failure,
        )


def replace_evaluation_run(
    database: Database, file: Path, audience: str, scores: list[QuestionScore]
) -> list[QuestionScore] | None:
    """Store `scores`, and return the previous run's scores for the same `file` and `audience`."""
    name = str(file.resolve())
    with database.open_write_session() as session:
        row = session.get(EvaluationRow, (name, audience))
        previous_scores = _SCORES_ADAPTER.validate_json(row.content) if row else None
        content = _SCORES_ADAPTER.dump_json(scores).decode()
        session.merge(EvaluationRow(file=name, audience=audience, created_at=datetime.now(UTC), content=content))
    return previous_scores
