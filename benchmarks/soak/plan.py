"""Generates the conversations and the fault schedule, deterministically from a seed."""

import itertools
import random
from dataclasses import dataclass

KILL_POINTS = (
    "slack ack",
    "mail sent",
    "write without key",
    "model call",
    "imap fetch",
    "slack post",
    "write with key",
)
OUTAGES = ("slack outage", "imap outage", "smtp outage", "model outage", "full disk", "database restart")
APPROVAL_THRESHOLD = 500_000
"""Changing a booking with a higher number requires approval."""

FAQ_QUESTIONS = {
    "What are your opening hours?": "Monday to Friday",
    "How do I reset my password?": "We mail you a link",
    "Which payment methods do you accept?": "We take Visa",
    "Do gift cards expire?": "valid for two years",
    "How do I unsubscribe from the newsletter?": "at the foot of any newsletter",
}
DOCUMENT_QUESTIONS = {
    "Can I put my tent in the washing machine?": "Never put a tent in a washing machine",
    "How much does express delivery cost?": "Express delivery costs £9",
    "How long is the warranty on a tent?": "Every Larkspur tent has a three-year warranty",
}
HANDOFF_QUESTIONS = ("Do you give a discount to scout groups?", "I want to talk to a person.")

_SCENARIO_WEIGHTS = {"stored": 30, "written": 25, "hand-off": 10, "thread": 20, "cancel": 8, "extend": 7}
_TRIGGER_SCENARIOS = {
    "slack ack": [("stored", "slack")],
    "slack post": [("stored", "slack")],
    "imap fetch": [("stored", "email")],
    "mail sent": [("stored", "email")] * 8,  # more than the maximum in flight
    "model call": [("written", "email")],
    "model outage": [("written", "email")],
    "write without key": [("cancel", "email")],
    "write with key": [("extend", "email")],
}


@dataclass(frozen=True)
class SoakQuestion:
    kind: str
    text: str
    answer: str | None
    """A phrase unique to this question's answer within the conversation, or None if it needs a hand-off."""


@dataclass(frozen=True)
class SoakConversation:
    number: int
    channel: str
    questions: tuple[SoakQuestion, ...]
    is_direct: bool = False
    repeats_mention: bool = False

    @property
    def requester(self) -> str:
        return f"requester{self.number}"


@dataclass(frozen=True)
class FaultRound:
    fault: str
    before_fault: list[SoakConversation]
    triggers: list[SoakConversation]
    """Conversations that are guaranteed to trigger the fault."""
    during_fault: list[SoakConversation]


@dataclass(frozen=True)
class SoakPlan:
    rounds: list[FaultRound]
    steady_state: list[SoakConversation]
    """The final, fault-free phase, which exposes memory leaks."""

    @property
    def conversations(self) -> list[SoakConversation]:
        return [
            conversation
            for fault_round in self.rounds
            for conversation in (*fault_round.before_fault, *fault_round.triggers, *fault_round.during_fault)
        ] + self.steady_state


def build_plan(seed: int, message_count: int, kill_count: int, outages: tuple[str, ...]) -> SoakPlan:
    """Assign about half of the messages to faults. Each fault needs a few, so a small `message_count` is exceeded."""
    generator = _ConversationGenerator(seed)
    faults = [*itertools.islice(itertools.cycle(KILL_POINTS), kill_count), *outages]
    generator.random.shuffle(faults)
    rounds = []
    for fault in faults:
        triggers = [
            generator.generate_conversation(kind, channel) for kind, channel in _TRIGGER_SCENARIOS.get(fault, ())
        ]
        threads = [generator.generate_conversation("thread", channel) for channel in ("slack", "email")]
        remaining_count = max(0, message_count // 2 // len(faults) - count_messages([*triggers, *threads]))
        rounds.append(
            FaultRound(
                fault,
                generator.generate_mix(remaining_count // 2),
                triggers,
                threads + generator.generate_mix(remaining_count - remaining_count // 2),
            )
        )
    return SoakPlan(rounds, generator.generate_mix(message_count - count_messages(SoakPlan(rounds, []).conversations)))


def count_messages(conversations: list[SoakConversation]) -> int:
    return sum(len(conversation.questions) for conversation in conversations)


class _ConversationGenerator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._numbers = itertools.count(100_001)

    def generate_mix(self, message_count: int) -> list[SoakConversation]:
        conversations = []
        while message_count > 0:
            [kind] = self.random.choices(list(_SCENARIO_WEIGHTS), list(_SCENARIO_WEIGHTS.values()))
            if kind != "thread" or message_count >= 3:
                conversations.append(self.generate_conversation(kind, self.random.choice(("slack", "email"))))
                message_count -= len(conversations[-1].questions)
        return conversations

    def generate_conversation(self, kind: str, channel: str) -> SoakConversation:
        number, next_random = next(self._numbers), self.random.random
        if kind in ("cancel", "extend") and next_random() < 0.4:
            number += APPROVAL_THRESHOLD
        return SoakConversation(
            number, channel, self._generate_questions(kind, number), next_random() < 0.1, next_random() < 0.7
        )

    def _generate_questions(self, kind: str, number: int) -> tuple[SoakQuestion, ...]:
        faq_questions = [SoakQuestion("stored", *pair) for pair in self.random.sample(list(FAQ_QUESTIONS.items()), 2)]
        text, answer = self.random.choice(list(DOCUMENT_QUESTIONS.items()))
        # The long reference number prevents answer caching.
        document_question = SoakQuestion("written", f"{text[:-1]} (ref {number})?", answer)
        handoff_question = SoakQuestion("hand-off", self.random.choice(HANDOFF_QUESTIONS), None)
        match kind:
            case "stored":
                return (faq_questions[0],)
            case "written":
                return (document_question,)
            case "hand-off":
                return (handoff_question,)
            case "thread":  # the slow question is first, so that faster replies could be sent out of order
                return (self.random.choices([document_question, handoff_question], [4, 1])[0], *faq_questions)
        verb = kind.title()
        return (SoakQuestion(kind, f"{verb} my booking {number}", f"Done: {verb} booking"),)
