"""`deskhand calibrate` and `deskhand eval`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from bot.cli.output import JsonOption, print_json, print_stderr, print_text
from bot.errors import UserError
lazy from bot.config.settings import load_settings
lazy from bot.container import Container
lazy from bot.dry_run import create_caller
lazy from bot.learning.evaluation.calibrator import calibrate_and_save
lazy from bot.learning.evaluation.labels import (
    describe_unknown_ids,
    load_source_keys,
    read_labelled_questions,
    to_labels,
)
lazy from bot.learning.evaluation.metrics import QuestionScore, find_regressions, summarize_scores
lazy from bot.learning.evaluation.runs import replace_evaluation_run, score_questions
lazy from bot.learning.evaluation.status import describe_overlap, describe_staleness
lazy from bot.learning.evaluation.task_cases import read_task_cases, run_task_cases
lazy from knowledge.query import SearchScope
lazy from routing.tasks.cases import TaskCase

LabelsFileArgument = Annotated[
    Path, typer.Argument(help='A file with one {"id", "text", "expect": [source ids]} per line.')
]
RoleOption = Annotated[str, typer.Option("--as", help="The requester's role: team, customer or a custom role.")]


def calibrate(file: LabelsFileArgument, role: RoleOption = "team") -> None:
    """Calibrate the answer threshold on labelled questions. This replaces the previous calibration."""
    questions = read_labelled_questions(file)
    container = Container(load_settings())
    with closing(container.database):
        caller = create_caller(container.config, role)
        keys = load_source_keys(container.database, SearchScope(caller.audience))
        if not keys:
            raise UserError("There is no knowledge for this requester yet. Add some with `deskhand ingest PATH`.")
        labels, unknown_ids_warning = to_labels(questions, keys), describe_unknown_ids(questions, keys)
        if not any(label.keys for _, label in labels):
            raise UserError(
                unknown_ids_warning or f"No question in {file} has an answer. Add some that the knowledge answers."
            )
        if unknown_ids_warning:
            print_stderr(f"{unknown_ids_warning} Questions skipped as a result: {len(questions) - len(labels)}.")
        print_text(calibrate_and_save(container, labels, caller, _print_progress))


def evaluate(
    file: LabelsFileArgument,
    role: RoleOption = "team",
    assistant: Annotated[str, typer.Option(help="An assistant from deskhand.toml.")] = "default",
    as_json: JsonOption = False,
) -> None:
    """Score labelled questions and compare with the file's previous run, or run a file of task cases."""
    if cases := read_task_cases(file):
        raise typer.Exit(1 if asyncio.run(_count_failed_cases(Container(load_settings()), cases, as_json)) else 0)
    questions = read_labelled_questions(file)
    container = Container(load_settings(), caches_responses=True)
    if error := container.config.find_channel_assistant_error(assistant):
        raise UserError(f"--assistant: {error}.")
    caller = create_caller(container.config, role)
    unknown_ids_warning = describe_unknown_ids(
        questions, load_source_keys(container.database, SearchScope(caller.audience))
    )
    staleness_warning = describe_staleness(container.database, container.list_model_names(assistant))
    for warning in filter(
        None, [unknown_ids_warning, staleness_warning, describe_overlap(container.database, questions)]
    ):
        print_stderr(warning)

    async def score_and_print() -> None:
        async with container:
            scores = []
            async for score in score_questions(container.router, questions, caller, assistant):
                scores.append(score)
                _print_progress(len(scores), len(questions))
            if failures := [score.model_failure for score in scores if score.model_failure]:
                print_stderr(f"A model failed on {len(failures)} of {len(scores)} questions. {failures[-1]}")
            previous_scores = await asyncio.to_thread(
                replace_evaluation_run, container.database, file, caller.audience, scores
            )
            _print_scores(scores, previous_scores, as_json)

    asyncio.run(score_and_print())


async def _count_failed_cases(container: Container, cases: Sequence[TaskCase], as_json: bool) -> int:
    failure_count = 0
    async with container:
        async for result in run_task_cases(container, cases):
            failure_count += bool(result.failures)
            if as_json:
                usage = {"tokens": result.decision.token_count, "cost_usd": result.decision.cost_usd}
                print_json({"id": result.id, "passed": not result.failures, "faults": result.failures, **usage})
            else:
                print_text(
                    f"{'FAIL' if result.failures else 'ok  '}  {result.id}  {' '.join(result.failures)}".rstrip()
                )
    print_stderr(f"{len(cases) - failure_count} of {len(cases)} cases pass.")
    return failure_count


def _print_scores(
    scores: Sequence[QuestionScore], previous_scores: Sequence[QuestionScore] | None, as_json: bool
) -> None:
    metrics, previous_metrics = summarize_scores(scores), summarize_scores(previous_scores) if previous_scores else None
    regressions = [
        {"id": new_score.id, "was": old_score.outcome, "now": new_score.outcome}
        for old_score, new_score in find_regressions(previous_scores or (), scores)
    ]
    if as_json:
        print_json({**metrics, "previous": previous_metrics, "worse": regressions})
        return
    for name in metrics:
        print_text(
            f"{name:12}{_format_metric(metrics, name):>10}"
            + (f"   was {_format_metric(previous_metrics, name)}" if previous_metrics else "")
        )
    if previous_metrics:
        print_text(f"\nQuestions that got worse: {len(regressions) or 'none'}")
    for change in regressions:
        print_text(f"  {change['id']}: {change['was']} → {change['now']}")


def _format_metric(metrics: Mapping[str, float | None], name: str) -> str:
    return "unknown" if metrics[name] is None else str(metrics[name])


def _print_progress(completed_count: int, total: int) -> None:
    if total >= 100 and completed_count * 10 // total > (completed_count - 1) * 10 // total:
        print_stderr(f"{completed_count:,} of {total:,}")
