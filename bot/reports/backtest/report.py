"""Renders the backtest report as one HTML file with no scripts or external resources."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from bot.db.columns import get_current_time
from bot.errors import UserError
from bot.learning.gaps import MAX_ANALYZED_QUESTIONS
from bot.reports import charts
from bot.reports.backtest.runner import BacktestResult
from bot.reports.backtest.statistics import NO_TOPIC, THRESHOLDS, BacktestStatistics
from bot.reports.formatting import format_count, render_markdown
from bot.reports.metric_definitions import format_percentage
from routing.request import RoutingAction

_MAX_TOPIC_ROWS = 12
_MAX_GAP_ROWS = 10
_PACKAGE_FILES = files(__package__)


def resolve_report_path(requested_path: Path | None) -> Path:
    """Return the validated report path. Call this before the replay, which can be slow and expensive."""
    default_path = Path(f"backtest-{get_current_time().astimezone():%Y-%m-%d-%H%M%S}.html")
    path = (requested_path or default_path).expanduser().absolute()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UserError(f"--out must be a file name that ends in .html, not {path}.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UserError(f"{path.parent} is not a writable directory. Choose another path with --out.")
    return path


def write_report(result: BacktestResult, path: Path) -> None:
    """Write the report atomically with mode 0600, since it contains customer messages."""
    html = _render_report(result).encode(errors="replace")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
            temporary_path = Path(temporary_directory, path.name)
            temporary_path.touch(0o600)
            temporary_path.write_bytes(html)
            temporary_path.replace(path)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}. Choose another path with --out.") from None


def _render_report(result: BacktestResult) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        format_count=format_count,
        render_markdown=render_markdown,
        split_paragraphs=_split_paragraphs,
        format_percentage=_format_percentage,
        format_date=_format_date,
        format_usd=_format_usd,
        format_inline_code=_format_inline_code,
        format_number="{:,}".format,
    )
    statistics = result.statistics
    threshold = max(statistics.threshold_counts, key=statistics.threshold_counts.__getitem__, default=None)
    has_threshold_data = any(statistics.answer_counts_by_threshold.values())
    return environment.from_string(_PACKAGE_FILES.joinpath("report.html").read_text(encoding="utf-8")).render(
        result=result,
        statistics=statistics,
        style=Markup(charts.CHART_CSS + _PACKAGE_FILES.joinpath("report.css").read_text(encoding="utf-8")),
        archive_name=result.options.path.resolve().name,
        generated_at=get_current_time(),
        topics=_build_topic_rows(statistics.action_counts_by_topic),
        threshold_chart=_render_threshold_chart(statistics, threshold) if threshold and has_threshold_data else None,
        gaps=result.gaps[:_MAX_GAP_ROWS],
        gaps_are_partial=len(result.samples.unanswered_questions) >= MAX_ANALYZED_QUESTIONS,
        answered_comparisons=result.samples.get_comparisons(is_answered=True),
        unanswered_comparisons=result.samples.get_comparisons(is_answered=False),
    )


def _build_topic_rows(topics: Mapping[str, Counter[RoutingAction]]) -> list[tuple[str, Counter[RoutingAction]]]:
    ranked_topics = sorted((item for item in topics.items() if item[0] != NO_TOPIC), key=lambda item: -item[1].total())
    rows, remaining_topics = ranked_topics[:_MAX_TOPIC_ROWS], ranked_topics[_MAX_TOPIC_ROWS:]
    if remaining_topics:
        remaining_counts = sum((actions for _, actions in remaining_topics), Counter[RoutingAction]())
        rows.append((format_count(len(remaining_topics), "other topic"), remaining_counts))
    return rows + ([(NO_TOPIC, topics[NO_TOPIC])] if NO_TOPIC in topics else [])


def _render_threshold_chart(statistics: BacktestStatistics, threshold: float) -> Markup:
    answer_counts = statistics.answer_counts_by_threshold
    answer_rates = [answer_counts[value] / statistics.thread_count for value in THRESHOLDS]
    return charts.render_line_chart(
        "Share of threads answered, against the confidence threshold",
        charts.XAxis("Confidence threshold", THRESHOLDS, "{:.2f}".format),
        [charts.ChartSeries("Answered", answer_rates)],
        charts.YAxis("{:.0%}".format, maximum=1),
        marker=(threshold, f"Today: {threshold:.2f}"),
    )


def _format_percentage(count: float, total: float) -> str:
    return format_percentage(count / total if total else 0)


def _format_date(timestamp: datetime) -> str:
    return f"{timestamp.day} {timestamp:%b %Y}"


def _format_usd(cost_usd: float) -> str:
    return f"${cost_usd:.4f}" if 0 < cost_usd < 0.01 else f"${cost_usd:,.2f}"


def _split_paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def _format_inline_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
