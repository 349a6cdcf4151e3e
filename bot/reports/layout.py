"""Formats a digest as a card, which channels and the terminal render."""

from collections.abc import Iterator

from bot.db.columns import get_current_time
from bot.reports import metric_definitions
from bot.reports.digest import GAP_WINDOW_DAYS, Digest
from bot.reports.formatting import format_count
from bot.reports.metric_definitions import MetricDefinition
from channels.outgoing import Card, CardSection, Link

_MAX_CATEGORIES = 8


def build_digest_card(digest: Digest, link: Link | None, *, includes_requester_text: bool) -> Card:
    """Build the card for `digest`. Requesters' questions appear only if `includes_requester_text` is true."""
    period, aggregates = digest.period, digest.aggregates
    available_metrics = [
        metric for metric in metric_definitions.RATE_METRICS if metric.compute_value(aggregates).value is not None
    ]
    unavailable_names = ", ".join(
        metric.name.lower() for metric in metric_definitions.RATE_METRICS if metric not in available_metrics
    )
    gap_lines = (
        f"{gap.question} ({format_count(gap.requester_count, 'requester')})"
        for gap in digest.gaps
        if includes_requester_text
    )
    cost_note = "" if period.time_zone.key == "UTC" else ", and costs by UTC date"
    sections = {
        "Waiting now": _format_backlog(digest),
        "Categories": _format_categories(digest),
        "Records": _format_records(digest),
        "From your tools": (f"{tool_metric.label}: {tool_metric.text}" for tool_metric in digest.tool_metrics),
        f"Most asked with no answer, last {GAP_WINDOW_DAYS} days": gap_lines,
        "About this digest": [
            f"Unknown, with nothing to measure: {unavailable_names}." if unavailable_names else "",
            f"Days are in {period.time_zone.key} time{cost_note}.",
            "A model rewrote the summary, and code checked its numbers." if digest.is_summary_rewritten else "",
            "It is a draft for the team. Read it before you pass it on.",
        ],
    }
    texts = {title: "\n".join(filter(None, lines)) for title, lines in sections.items()}
    title_suffix = ", so far" if get_current_time() < period.end else ""
    return Card(
        title=f"{period.cadence.capitalize()} digest: {period.title}{title_suffix}",
        status=digest.summary,
        link=link,
        facts=(*(_build_metric_section(digest, metric) for metric in available_metrics), _build_cost_section(digest)),
        sections=tuple(CardSection(title=title, text=text) for title, text in texts.items() if text),
    )


def _build_metric_section(digest: Digest, metric: MetricDefinition, detail: str = "") -> CardSection:
    detail = detail or metric.compute_value(digest.aggregates).detail
    text = metric.format_value(digest.aggregates) + (f" ({detail})" if detail else "")
    if metric.compute_value(digest.previous_aggregates).value is not None:
        text += f" · {digest.period.unit_name} before: {metric.format_value(digest.previous_aggregates)}"
    return CardSection(title=metric.name, text=text)


def _build_cost_section(digest: Digest) -> CardSection:
    tier_costs = (
        f"{tier.name.lower()} {tier.format_value(digest.aggregates)}" for tier in metric_definitions.TIER_COSTS
    )
    detail = ", ".join(tier_costs) if digest.aggregates.costs else "no calls"
    # In time zones far enough east, the UTC day has not ended when the digest is sent.
    is_partial = get_current_time().date() <= digest.period.last_day
    return _build_metric_section(digest, metric_definitions.MODEL_COST, f"so far: {detail}" if is_partial else detail)


def _format_backlog(digest: Digest) -> list[str]:
    backlog = digest.backlog
    lines = (
        (backlog.handoffs, "hand-off", f", {backlog.overdue:,} overdue" if backlog.overdue else ""),
        (backlog.approvals, "approval", ""),
        (backlog.drafts, "draft", ""),
        (backlog.records_to_review, "record", " to review"),
    )
    return [format_count(count, noun) + suffix for count, noun, suffix in lines if count] or ["Nothing."]


def _format_categories(digest: Digest) -> Iterator[str]:
    ranked_categories = metric_definitions.rank_categories(digest.aggregates)
    yield from (f"{name}: {count:,}" for name, count in ranked_categories[:_MAX_CATEGORIES])
    if remaining_categories := ranked_categories[_MAX_CATEGORIES:]:
        yield f"{format_count(len(remaining_categories), 'other')}: {sum(count for _, count in remaining_categories):,}"


def _format_records(digest: Digest) -> Iterator[str]:
    for type_name, filed_count, review_count in metric_definitions.list_record_counts(digest.aggregates):
        yield f"{type_name}: {filed_count:,} filed" + (f", {review_count:,} to review" if review_count else "")
