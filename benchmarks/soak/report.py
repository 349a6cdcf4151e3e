"""Builds the JSON report of a soak run's metrics and violations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from benchmarks.soak import checks
from benchmarks.soak.checks import FaultResult
from benchmarks.soak.observer import REQUESTER_PATTERN, SoakObserver
from benchmarks.soak.plan import KILL_POINTS, SoakConversation

_REASON_PATTERN = re.compile(r"^Reason: (.*?)(?:\. |\.?$)", re.M)


def build_report(
    conversations: Sequence[SoakConversation],
    observer: SoakObserver,
    fault_results: Sequence[FaultResult],
    peak_megabytes: float,
    steady_state_megabytes: Sequence[Sequence[float]],
) -> dict:
    """Run all checks and return the report. `steady_state_megabytes` has one list of samples per process."""

    def run_check(check: Callable[[SoakConversation, SoakObserver], Iterator[str]]) -> list[str]:
        return [violation for conversation in conversations for violation in check(conversation, observer)]

    violations = {
        "lost": run_check(checks.find_lost_messages),
        "doubled": [*run_check(checks.find_duplicate_replies), *checks.find_duplicate_sends(observer)],
        "out_of_order": run_check(checks.find_ordering_violations),
        "writes": run_check(checks.find_invalid_writes),
        "doubt": list(checks.find_excess_unknown_deliveries(fault_results)),
        # A single process has no failover, so its resume time is only its startup time.
        "slow_to_resume": list(checks.find_slow_recoveries(fault_results)) if len(steady_state_megabytes) > 1 else [],
        "memory": list(checks.find_memory_violations(peak_megabytes, steady_state_megabytes)),
        "not_exercised": list(checks.find_coverage_gaps(fault_results, conversations, observer)),
    }
    questions = [(question, conversation) for conversation in conversations for question in conversation.questions]
    kills = [
        fault_result for fault_result in fault_results if fault_result.fault in KILL_POINTS and fault_result.struck
    ]
    cards = [message for message in observer.messages if message.channel == "slack" and message.is_card]
    affected_requesters = set(REQUESTER_PATTERN.findall(str(violations)))
    return {
        "faults": list(map(asdict, fault_results)),
        "messages": len(questions),
        "asked": Counter(question.kind for question, _ in questions),
        "answered": Counter(
            question.kind
            for question, conversation in questions
            if checks.is_answered(question, conversation, observer)
        ),
        "handed_off_because": Counter(
            re.sub(r"\d\.\d+", "N", reason) for card in cards for reason in _REASON_PATTERN.findall(card.header)
        ),
        "writes": sum(map(bool, observer.writes.values())),
        "writes_repeated": sum(len(writes) > 1 for writes in observer.writes.values()),
        "approvals": len(observer.approved_at),
        "kills": len(kills),
        "mails_in_doubt": sum(message.is_delivery_warning for message in observer.messages),
        "most_in_doubt_for_one_kill": max((kill.mails_in_doubt for kill in kills), default=0),
        "longest_seconds_to_resume": max((kill.resumed_seconds for kill in kills), default=0),
        "peak_megabytes": round(peak_megabytes),
        "calm_megabytes": [list(map(round, samples[:: len(samples) // 10 or 1])) for samples in steady_state_megabytes],
        "calm_growth_megabytes": list(map(checks.compute_memory_growth, steady_state_megabytes)),
        "breaches": {name: details for name, details in violations.items() if details},
        "evidence": {
            requester: [
                message.text for message in (*observer.replies[requester], *observer.get_case_messages(requester))
            ]
            for requester in sorted(affected_requesters)[:10]
        },
    }
