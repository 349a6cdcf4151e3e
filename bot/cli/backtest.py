"""`deskhand backtest`."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

from bot.cli.output import JsonOption, print_json, print_stderr, print_text
from bot.errors import UserError
lazy from bot.config.settings import load_settings
lazy from bot.container import Container
lazy from bot.reports.backtest.report import resolve_report_path, write_report
lazy from bot.reports.backtest.runner import Backtest, BacktestOptions, BacktestProgressCallback, BacktestResult

_PROGRESS_INTERVAL_SECONDS = 5


def backtest(
    path: Annotated[Path, typer.Argument(help="An mbox, Maildir, .eml directory or Slack export, optionally zipped.")],
    report_path: Annotated[
        Path | None, typer.Option("--out", help="The report file. Defaults to a new file in the current directory.")
    ] = None,
    team: Annotated[list[str] | None, typer.Option(help="An address or @domain of the team. Repeatable.")] = None,
    channel: Annotated[list[str] | None, typer.Option(help="Only this Slack channel. Repeatable.")] = None,
    role: Annotated[
        str | None, typer.Option("--as", help="The requester's role: team, customer or a custom role.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many of the newest threads.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Call the configured models without confirmation.")] = False,
    no_models: Annotated[bool, typer.Option("--no-models", help="Do not call any model.")] = False,
    report_only: Annotated[bool, typer.Option("--report-only", help="Do not create proposals or reviews.")] = False,
    strong_price: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="INPUT OUTPUT", help="The strong model's USD per million tokens, for the comparison."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay past email or Slack threads, and report what the bot would have done. Nothing is sent."""
    members = tuple(value.strip().lower() for option_value in team or () for value in option_value.split(","))
    if invalid_members := [value for value in members if not re.fullmatch(r"[^@\s<>]*@[^@\s<>]+", value)]:
        raise UserError(f"--team takes an address, or a domain such as @example.com, not {invalid_members[0]!r}.")
    if yes and no_models:
        raise UserError("Pass either --yes or --no-models, not both.")
    if strong_price and not all(0 <= value < float("inf") for value in strong_price):
        raise UserError(f"--strong-price takes two prices that are finite and not negative, not {strong_price}.")
    report_path = resolve_report_path(report_path)
    options = BacktestOptions(path, members, tuple(channel or ()), role, limit, not report_only, strong_price)
    container = Container(load_settings())
    with closing(container.database), closing(Backtest(container, options)) as run:
        with _show_progress() as progress:
            run.read_archive(progress)
        _print_read_summary(run)
        can_use_models = bool(run.models and run.thread_count) and not no_models
        uses_models = can_use_models and (yes or _confirm_model_usage(run, container.config.models.daily_tokens))
        with _show_progress() as progress:
            result = run.replay_archive(progress, uses_models=uses_models)
    write_report(result, report_path)
    for warning in result.warnings:
        print_stderr(warning)
    (_print_json_summary if as_json else _print_summary)(result, report_path)


def _print_read_summary(run: Backtest) -> None:
    read_report = run.read_report
    for line in (*read_report.notes, *read_report.errors):
        print_stderr(line)
    if omitted_count := read_report.error_count - len(read_report.errors):
        print_stderr(f"And {omitted_count:,} more that could not be read.")
    print_stderr(f"Messages read: {read_report.message_count:,}. Threads to replay: {run.thread_count:,}.")


def _confirm_model_usage(run: Backtest, token_budget: int) -> bool:
    models = " and ".join(run.models)
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        print_stderr(f"There is no terminal for confirmation, so {models} will not be called. Add --yes to use models.")
        return False
    print_stderr(f"Questions without a stored answer would be sent to {models}, using up to {token_budget:,} tokens.")
    return typer.confirm("Use models? If not, the replay runs without them.", err=True)


def _print_json_summary(result: BacktestResult, report_path: Path) -> None:
    read_report, actions = result.read_report, result.statistics.action_counts
    print_json(
        {
            "threads": result.statistics.thread_count,
            "answered": actions["answer"],
            "handed_off": actions["handoff"],
            "skipped": read_report.skip_counts.total(),
            "report": str(report_path),
            "asked_back": actions["clarify"],
            "needs_approval": actions["approval"],
            "chat": actions["chat"],
            "messages": read_report.message_count,
            "skipped_by_reason": dict(read_report.skip_counts.most_common()),
            "faults": read_report.errors,
            "models": result.models,
            "tokens": result.costs.token_count,
            "cost_usd": result.costs.cost_usd,
            "proposals": result.faq_candidate_count,
            "for_review": result.review_question_count,
        }
    )


def _print_summary(result: BacktestResult, report_path: Path) -> None:
    thread_count, actions = result.statistics.thread_count, result.statistics.action_counts
    if thread_count:
        share = actions["answer"] / thread_count
        print_text(
            f"Answered {actions['answer']:,} of {thread_count:,} ({share:.0%}), and handed off {actions['handoff']:,}."
        )
    if result.faq_candidate_count:
        print_text(
            f"New FAQ proposals: {result.faq_candidate_count}. See the console, or `deskhand learning proposals`."
        )
    if result.review_question_count:
        print_text(
            f"New questions to label: {result.review_question_count}. See the console, or `deskhand learning review`."
        )
    print_text(f"Report: {report_path}")


@contextmanager
def _show_progress() -> Iterator[BacktestProgressCallback]:
    """Yield a progress callback that draws a bar on a terminal, and otherwise prints a line every few seconds."""
    console, last_printed_at = Console(stderr=True), monotonic()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def update_progress(stage: str, completed_count: int, total: int) -> None:
            nonlocal last_printed_at
            bar.update(task, description=stage, completed=completed_count, total=total or None)
            if (
                not console.is_terminal
                and completed_count
                and monotonic() - last_printed_at >= _PROGRESS_INTERVAL_SECONDS
            ):
                last_printed_at = monotonic()
                print_stderr(f"{stage}: {completed_count:,} of {total:,}" if total else f"{stage}: {completed_count:,}")

        yield update_progress
