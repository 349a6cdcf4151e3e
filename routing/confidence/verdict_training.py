"""Fits the weights of model verdicts on labelled decisions, and cross-validates them."""

from collections.abc import Sequence
from dataclasses import dataclass

from routing.confidence.calibration import CalibrationTrial
from routing.confidence.logistic import fit_logistic
from routing.confidence.thresholds import EXACT_MATCH_CONFIDENCE
from routing.confidence.verdicts import Features, VerdictScorer
from routing.decision import Decision, QuestionResult

_FOLD_COUNT = 10
_PRIOR_STRENGTH = 2.0


@dataclass(frozen=True, slots=True)
class LabelledDecision:
    decision: Decision
    expected_keys: frozenset[int]

    def is_correct(self, question: QuestionResult) -> bool:
        return question.sources[0].key in self.expected_keys


def fit_verdict_weights(decisions: Sequence[LabelledDecision], prior: Features) -> dict[str, float]:
    rows = [
        (question.features, labelled_decision.is_correct(question))
        for labelled_decision in decisions
        for question in labelled_decision.decision.questions
        if question.features is not None
    ]
    return fit_logistic([row[0] for row in rows], [row[1] for row in rows], prior, _PRIOR_STRENGTH)


def cross_validate(decisions: Sequence[LabelledDecision], prior: Features) -> tuple[CalibrationTrial, ...]:
    """Return one trial per decision, in order, scored with weights that were fitted on the other folds."""
    scorers = []
    for fold in range(_FOLD_COUNT):
        training_decisions = [decision for index, decision in enumerate(decisions) if index % _FOLD_COUNT != fold]
        scorers.append(VerdictScorer(fit_verdict_weights(training_decisions, prior), threshold=0))
    return tuple(
        build_trial(labelled_decision, scorers[index % _FOLD_COUNT])
        for index, labelled_decision in enumerate(decisions)
    )


def build_trial(labelled_decision: LabelledDecision, scorer: VerdictScorer) -> CalibrationTrial:
    """Return the trial for a message. Its confidence is that of its least confident question."""
    questions = [question for question in labelled_decision.decision.questions if question.action != "clarify"]
    if not questions or any(question.features is None and question.action != "answer" for question in questions):
        return CalibrationTrial(0, is_correct=False)
    confidence = min(
        EXACT_MATCH_CONFIDENCE if question.features is None else scorer.compute_confidence(question.features)
        for question in questions
    )
    return CalibrationTrial(confidence, labelled_decision.is_correct(questions[0]))
