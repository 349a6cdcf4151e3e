"""Counters over replay results. Memory use depends on the knowledge base, not on the thread count."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from bot.reports.backtest.costs import estimate_baseline_tokens
from bot.reports.backtest.replay import ReplayResult
from routing.confidence.thresholds import MIN_THRESHOLD
from routing.request import RouteName, RoutingAction

THRESHOLDS = tuple(step / 100 for step in range(round(100 * MIN_THRESHOLD), 101))
NO_TOPIC = "No close source"


@dataclass(slots=True)
class BacktestStatistics:
    categories: Mapping[int, str]
    """Category by source key, for sources that have one."""
    action_counts: Counter[RoutingAction] = field(default_factory=Counter)
    action_counts_by_route: dict[RouteName, Counter[RoutingAction]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    action_counts_by_topic: dict[str, Counter[RoutingAction]] = field(default_factory=lambda: defaultdict(Counter))
    handoff_reason_counts: Counter[str] = field(default_factory=Counter)
    answer_counts_by_threshold: Counter[float] = field(default_factory=Counter)
    """Keyed by each value in THRESHOLDS."""
    threshold_counts: Counter[float] = field(default_factory=Counter)
    role_counts: Counter[str] = field(default_factory=Counter)
    agent_replied_count: int = 0
    source_excluded_count: int = 0
    model_free_count: int = 0
    failure_count: int = 0
    last_failure: str = ""
    baseline_prompt_tokens: int = 0
    baseline_completion_tokens: int = 0
    period: tuple[datetime, datetime] | None = None

    @property
    def thread_count(self) -> int:
        return self.action_counts.total()

    def add_result(self, replay_result: ReplayResult) -> None:
        decision, sent_at = replay_result.decision, replay_result.thread.first_message.sent_at
        action = decision.outcome.action
        for counter in (
            self.action_counts,
            self.action_counts_by_route[decision.route],
            self.action_counts_by_topic[self._get_topic(replay_result)],
        ):
            counter[action] += 1
        if action == "handoff":
            self.handoff_reason_counts[_get_handoff_reason(replay_result)] += 1
        if failure := replay_result.failure:
            self.failure_count, self.last_failure = self.failure_count + 1, failure
        max_threshold = _get_max_answering_threshold(replay_result)
        self.answer_counts_by_threshold.update(threshold for threshold in THRESHOLDS if threshold <= max_threshold)
        if decision.threshold:
            self.threshold_counts[decision.threshold] += 1
        self.role_counts[replay_result.request.caller.role] += 1
        self.agent_replied_count += bool(replay_result.thread.first_agent_replies)
        self.source_excluded_count += replay_result.has_excluded_sources
        self.model_free_count += not decision.model_call_count
        prompt_tokens, completion_tokens = estimate_baseline_tokens(replay_result)
        self.baseline_prompt_tokens += prompt_tokens
        self.baseline_completion_tokens += completion_tokens
        earliest_at, latest_at = self.period or (sent_at, sent_at)
        self.period = min(earliest_at, sent_at), max(latest_at, sent_at)

    def _get_topic(self, replay_result: ReplayResult) -> str:
        decision = replay_result.decision
        if not decision.sources or (decision.confidence < MIN_THRESHOLD and not decision.outcome.cited_sources):
            return NO_TOPIC
        top_hit = decision.sources[0]
        return self.categories.get(top_hit.key) or top_hit.title


def _get_max_answering_threshold(replay_result: ReplayResult) -> float:
    """Return the highest threshold at which the thread is answered: 1 for tasks, 0 if another check blocked it."""
    if replay_result.is_answered and replay_result.decision.route != "faq":
        return 1
    if replay_result.is_answered or (replay_result.decision.lacks_confidence and not replay_result.failure):
        return replay_result.decision.min_confidence
    return 0


def _get_handoff_reason(replay_result: ReplayResult) -> str:
    outcome = replay_result.decision.outcome
    if replay_result.failure:
        return "A model or a tool failed"
    if replay_result.decision.lacks_confidence:
        return "The knowledge has no confident answer"
    if outcome.needs_identity:
        return "It needs a verified requester, which a replay never has"
    if replay_result.decision.route == "task" and not outcome.reason.startswith("It is a task"):
        return "It is a task that the assistant could not finish"
    reasons = [question.reason for question in replay_result.decision.questions if question.action == "handoff"]
    return re.split(r"[.:]", reasons[0] if reasons and replay_result.decision.route == "faq" else outcome.reason)[0]
