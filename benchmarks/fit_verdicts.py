"""Fits the default weights of model verdicts on calibration.jsonl files, with leave-one-suite-out validation.

    python -m benchmarks.fit_verdicts DATA_DIRECTORY SUITE... --url URL --homes DIRECTORY [--write]

Only each question's first interpretation is used, so it takes one model call. No questions.jsonl is read.
With --write, it rewrites routing/confidence/verdicts.json.
"""

import argparse
import asyncio
import json
import os
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.suite_homes import build_parser, find_suite_file, prepare_environment
from bot.config.settings import Settings
from bot.container import Container
from bot.learning.evaluation.calibrator import route_labelled_questions
from bot.learning.evaluation.labels import load_source_keys, read_labelled_questions, to_labels
from knowledge.query import SearchScope
from routing.confidence.verdict_training import LabelledDecision, build_trial, fit_verdict_weights
from routing.confidence.verdicts import VerdictScorer
from routing.interpretation.interpreter import MessageInterpreter
from routing.request import Caller

WEIGHTS_PATH = Path(__file__).parents[1] / "routing/confidence/verdicts.json"
PRIOR = {
    "entry_intercept": 0.0,
    "document_intercept": 0.0,
    "entry_model_probability": 1.0,
    "document_model_probability": 1.0,
    "retrieval_confidence": 0.0,
    "partial_support": -1.0,
    "agreement": 0.25,
}
"""Uses the model's probability unchanged. No question is escalated here, so `agreement` keeps its prior value."""


async def skip_stage[T](_interpreter: MessageInterpreter, value: T) -> T:
    return value


async def route_suite(options: argparse.Namespace, suite: str) -> list[LabelledDecision]:
    questions = read_labelled_questions(find_suite_file(options.data, suite, "calibration.jsonl"))[: options.limit]
    with prepare_environment(options, suite) as environment, patch.dict(os.environ, environment):
        async with Container(Settings()) as container:
            labels = to_labels(questions, load_source_keys(container.database, SearchScope("public")))
            caller = Caller("customer", "public")
            return await route_labelled_questions([container.router], labels, caller, lambda *_: None)


def format_scores(decisions: Sequence[LabelledDecision], scorer: VerdictScorer) -> str:
    trials = [build_trial(decision, scorer) for decision in decisions]
    outcomes = [trial.is_correct for trial in trials if trial.confidence >= scorer.threshold]
    answerable_count = sum(bool(decision.expected_keys) for decision in decisions)
    failure_count = sum(bool(decision.decision.model_failure) for decision in decisions)
    return (
        f"resolved {100 * sum(outcomes) / answerable_count:5.1f}  "
        f"wrong {100 * outcomes.count(False) / max(len(outcomes), 1):5.1f}  "
        f"answers {len(outcomes):4}  failed calls {failure_count}"
    )


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    with patch.multiple(
        MessageInterpreter, _repeat_search=skip_stage, _escalate_proposals=skip_stage, _verify_proposals=skip_stage
    ):
        decisions = {suite: asyncio.run(route_suite(options, suite)) for suite in options.suites}
    threshold = VerdictScorer.from_defaults(0.05).threshold
    for suite, held_out_decisions in decisions.items():
        weights = fit_verdict_weights(
            [decision for name in decisions if name != suite for decision in decisions[name]], PRIOR
        )
        print(f"{suite:14}{format_scores(held_out_decisions, VerdictScorer(weights, threshold))}")
    if options.write:
        weights = fit_verdict_weights([decision for group in decisions.values() for decision in group], PRIOR)
        WEIGHTS_PATH.write_text(json.dumps({name: round(value, 3) for name, value in weights.items()}, indent=2) + "\n")


if __name__ == "__main__":
    main()
