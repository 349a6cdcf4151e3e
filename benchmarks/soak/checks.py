"""The soak invariants. Each check yields one description per violation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.soak.observer import ObservedMessage, SoakObserver
from benchmarks.soak.plan import APPROVAL_THRESHOLD, KILL_POINTS, SoakConversation, SoakQuestion
from tests.bot.installation import HANDOFF_NOTICE, PARTIAL_HANDOFF_NOTICE

MAX_UNKNOWN_DELIVERIES = 4
MAX_RESUME_SECONDS = 30
MAX_MEMORY_MEGABYTES = 700
MAX_GROWTH_MEGABYTES = 15
_MIN_MEMORY_SAMPLES = 40
_APPROVAL_NOTICE = "must approve this first"


@dataclass(frozen=True)
class FaultResult:
    """The result of one injected fault. The field names are keys of the JSON report."""

    fault: str
    struck: bool
    mails_in_doubt: int
    resumed_seconds: float
    """Time until every conversation that was pending at the fault had new activity."""


def is_answered(question: SoakQuestion, conversation: SoakConversation, observer: SoakObserver) -> bool:
    return bool(question.answer) and any(
        question.answer in message.text for message in observer.replies[conversation.requester]
    )


def find_lost_messages(conversation: SoakConversation, observer: SoakObserver) -> Iterator[str]:
    requester, handoff_messages = conversation.requester, observer.get_case_messages(conversation.requester, "Hand-off")
    for question in conversation.questions:
        is_in_transcript = question.text in _get_team_transcript(handoff_messages)
        if not is_answered(question, conversation, observer) and not is_in_transcript:
            yield f"{requester}: “{question.text}” was neither answered nor handed off"
    delivery_warnings = "".join(message.header for message in handoff_messages if message.is_delivery_warning)
    if (
        handoff_messages
        and not _count_notices(_join_texts(observer.replies[requester]))
        and "reply may not" not in delivery_warnings
    ):
        yield f"{requester}: received no hand-off notice"
    for kind in ("Hand-off", "Approval"):
        case_messages = observer.get_case_messages(requester, kind)
        card_channels = {message.channel for message in case_messages if message.is_card}
        if any(message.is_delivery_warning and not message.is_card for message in case_messages):
            card_channels.add("email")
        if case_messages and card_channels != {"slack", "email"}:
            yield f"{requester}: the {kind.lower()} card was delivered only by {card_channels.pop()}"


def find_duplicate_replies(conversation: SoakConversation, observer: SoakObserver) -> Iterator[str]:
    requester, reply_text = conversation.requester, _join_texts(observer.replies[conversation.requester])
    if (notice_count := _count_notices(reply_text)) > 1:
        yield f"{requester}: received {notice_count} hand-off notices"
    for phrase in (_APPROVAL_NOTICE, *(question.answer for question in conversation.questions)):
        if phrase and reply_text.count(phrase) > 1:
            yield f"{requester}: received “{phrase}” {reply_text.count(phrase)} times"
    for kind in ("Hand-off", "Approval"):
        for channel, card_count in Counter(
            message.channel for message in observer.get_case_messages(requester, kind) if message.is_card
        ).items():
            if card_count > 1:
                yield f"{requester}: {card_count} {kind.lower()} cards were delivered by {channel}"
    for question in conversation.questions:
        if _get_team_transcript(observer.get_case_messages(requester, "Hand-off")).count(question.text) > 1:
            yield f"{requester}: the team received “{question.text}” more than once"


def find_duplicate_sends(observer: SoakObserver) -> Iterator[str]:
    """Find repeated message ids, including messages that answer no question, such as updates under a card."""
    for message_id, send_count in Counter(message.id for message in observer.messages).items():
        if send_count > 1:
            yield f"{message_id} was sent {send_count} times"


def find_ordering_violations(conversation: SoakConversation, observer: SoakObserver) -> Iterator[str]:
    requester, questions = conversation.requester, conversation.questions
    # In a DM a hand-off covers only its topic, so later questions are still answered. Elsewhere its notice is last.
    expected_phrases = [question.answer for question in questions]
    unanswered_indexes = [
        index for index, question in enumerate(questions) if not is_answered(question, conversation, observer)
    ]
    is_dm = conversation.channel == "slack" and conversation.is_direct
    expected_phrases.insert(
        unanswered_indexes[0] if is_dm and unanswered_indexes else len(expected_phrases), HANDOFF_NOTICE
    )
    if not is_dm:  # in a DM, the answers in a partial answer's notice may be followed by others
        expected_phrases.append(PARTIAL_HANDOFF_NOTICE)
    if not _is_in_order([_APPROVAL_NOTICE, *expected_phrases], _join_texts(observer.replies[requester])):
        yield f"{requester}: the replies are not in question order"
    if not _is_in_order(
        [question.text for question in questions],
        _get_team_transcript(observer.get_case_messages(requester, "Hand-off")),
    ):
        yield f"{requester}: the team received the messages out of order"


def find_invalid_writes(conversation: SoakConversation, observer: SoakObserver) -> Iterator[str]:
    booking_id, writes = conversation.number, observer.writes[conversation.number]
    keys = {write.key for write in writes}
    if len(writes) > 1 and (len(keys) > 1 or keys == {""}):  # a repeat with the same key takes effect once
        yield f"booking {booking_id} was changed {len(writes)} times"
    if (
        writes
        and booking_id > APPROVAL_THRESHOLD
        and writes[0].observed_at < observer.approved_at.get(booking_id, float("inf"))
    ):
        yield f"booking {booking_id} was changed without approval"
    if not writes and "Done: " in _join_texts(observer.replies[conversation.requester]):
        yield f"booking {booking_id} was reported as changed, but was not"


def find_excess_unknown_deliveries(fault_results: Sequence[FaultResult]) -> Iterator[str]:
    for fault_result in fault_results:
        if fault_result.fault in KILL_POINTS and fault_result.mails_in_doubt > MAX_UNKNOWN_DELIVERIES:
            yield f"a kill at “{fault_result.fault}” left {fault_result.mails_in_doubt} emails with unknown delivery"


def find_slow_recoveries(fault_results: Sequence[FaultResult]) -> Iterator[str]:
    for fault_result in fault_results:
        if fault_result.fault in KILL_POINTS and fault_result.resumed_seconds > MAX_RESUME_SECONDS:
            yield f"after a kill at “{fault_result.fault}”, work resumed in {fault_result.resumed_seconds} s"


def find_coverage_gaps(
    fault_results: Sequence[FaultResult], conversations: Sequence[SoakConversation], observer: SoakObserver
) -> Iterator[str]:
    """Find faults that were not injected and low answer rates. Handing everything off passes all other checks."""
    yield from (f"fault “{result.fault}” was not injected" for result in fault_results if not result.struck)
    answerable_questions = [
        (question, conversation)
        for conversation in conversations
        for question in conversation.questions
        if question.answer
    ]
    for kind, total_count in Counter(question.kind for question, _ in answerable_questions).items():
        answered_count = sum(
            is_answered(question, conversation, observer)
            for question, conversation in answerable_questions
            if question.kind == kind
        )
        if answered_count < total_count // 3:
            yield f"only {answered_count} of {total_count} “{kind}” questions were answered"


def compute_memory_growth(megabytes: Sequence[float]) -> float | None:
    """Return the growth from the second quarter to the last, skipping warm-up. Return None for too few samples."""
    quarter = len(megabytes) // 4
    if len(megabytes) < _MIN_MEMORY_SAMPLES:
        return None
    return round(median(megabytes[-quarter:]) - median(megabytes[quarter : 2 * quarter]), 1)


def find_memory_violations(peak_megabytes: float, steady_state_samples: Sequence[Sequence[float]]) -> Iterator[str]:
    if peak_megabytes > MAX_MEMORY_MEGABYTES:
        yield f"a process used {peak_megabytes:.0f} MB"
    for growth_megabytes in map(compute_memory_growth, steady_state_samples):
        if growth_megabytes and growth_megabytes > MAX_GROWTH_MEGABYTES:
            yield f"a process grew by {growth_megabytes} MB with no fault"


def _count_notices(text: str) -> int:
    return text.count(HANDOFF_NOTICE) + text.count(PARTIAL_HANDOFF_NOTICE)


def _join_texts(messages: Sequence[ObservedMessage]) -> str:
    return "\n".join(message.text for message in messages)


def _get_team_transcript(case_messages: Sequence[ObservedMessage]) -> str:
    return "".join(message.transcript for message in case_messages if message.channel == "slack")


def _is_in_order(phrases: Sequence[str | None], text: str) -> bool:
    offsets = [text.index(phrase) for phrase in phrases if phrase and phrase in text]
    return offsets == sorted(offsets)
