"""Evaluation metrics. An answer is correct if its first source is one of the expected sources."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, get_args

from routing.request import RoutingAction

ScoreOutcome = Literal["wrong answer", "not found", "not answered", "right"]
_OUTCOMES_WORST_FIRST = get_args(ScoreOutcome)


@dataclass(frozen=True, slots=True)
class QuestionScore:
    """The result of routing one labelled question."""

    id: str | int
    question_digest: str
    """A digest of the text and label, which matches the question across runs even if its id changes."""
    is_answerable: bool
    action: RoutingAction
    rank: int | None
    """The 1-based rank of the first expected source among the retrieved sources."""
    confidence: float
    model_calls: int
    tokens: int
    cost_usd: float | None
    latency_ms: float
    model_failure: str | None = None

    @property
    def outcome(self) -> ScoreOutcome:
        if self.action == "answer":
            return "right" if self.rank == 1 else "wrong answer"
        if not self.is_answerable:
            return "right"
        return "not answered" if self.rank == 1 else "not found"


def compute_reach(predictions: Iterable[tuple[float, bool]], max_error_rate: float) -> int:
    """Return the most correct answers that any confidence threshold gives within `max_error_rate`."""
    best_correct_count = correct_count = answer_count = 0
    for _, tied_predictions in groupby(sorted(predictions, reverse=True), key=lambda pair: pair[0]):
        outcomes = [is_correct for _, is_correct in tied_predictions]
        answer_count, correct_count = answer_count + len(outcomes), correct_count + sum(outcomes)
        if answer_count - correct_count <= max_error_rate * answer_count:
            best_correct_count = correct_count
    return best_correct_count


def summarize_scores(scores: Sequence[QuestionScore]) -> dict[str, float | None]:
    """Return the metrics, with rates in percent. Hit, reach and resolved rates are of the answerable questions."""
    answerable_count = sum(score.is_answerable for score in scores)
    answers = [score for score in scores if score.action == "answer"]
    correct_count = sum(score.rank == 1 for score in answers)
    predictions = [(score.confidence, score.rank == 1) for score in scores]
    latencies_ms = sorted(score.latency_ms for score in scores)
    costs = [score.cost_usd for score in scores]
    return {
        "hit@1": _compute_percentage(sum(score.rank == 1 for score in scores), answerable_count),
        "hit@5": _compute_percentage(
            sum(score.rank is not None and score.rank <= 5 for score in scores), answerable_count
        ),
        "reach@5": _compute_percentage(compute_reach(predictions, 0.05), answerable_count),
        "reach@10": _compute_percentage(compute_reach(predictions, 0.10), answerable_count),
        "resolved": _compute_percentage(correct_count, answerable_count),
        "wrong": _compute_percentage(len(answers) - correct_count, len(answers)),
        "answers": len(answers),
        "questions": len(scores),
        "model_calls": sum(score.model_calls for score in scores),
        "tokens": sum(score.tokens for score in scores),
        "cost_usd": None if None in costs else round(sum(filter(None, costs), 0.0), 6),
        "p50_ms": round(latencies_ms[(len(latencies_ms) - 1) // 2]),
        "p95_ms": round(latencies_ms[math.ceil(0.95 * len(latencies_ms)) - 1]),
    }


def find_regressions(
    previous_scores: Sequence[QuestionScore], current_scores: Sequence[QuestionScore]
) -> list[tuple[QuestionScore, QuestionScore]]:
    previous_by_digest = {score.question_digest: score for score in previous_scores}
    pairs = [
        (previous_by_digest[score.question_digest], score)
        for score in current_scores
        if score.question_digest in previous_by_digest
    ]
    return [
        (old_score, new_score)
        for old_score, new_score in pairs
        if _OUTCOMES_WORST_FIRST.index(new_score.outcome) < _OUTCOMES_WORST_FIRST.index(old_score.outcome)
    ]


def _compute_percentage(count: int, total: int) -> float:
    return round(100 * count / total, 1) if total else 0.0
