"""Hands off a conversation that makes no progress."""

from itertools import takewhile

from routing.decision import RoutingOutcome
from routing.request import Request, RouteName

MAX_UNANSWERED_TURNS = 3


def hand_off_if_repeating(request: Request, route: RouteName, outcome: RoutingOutcome) -> RoutingOutcome:
    if not outcome.text or outcome.action == "handoff" or (route == "task" and outcome.action != "answer"):
        return outcome
    if outcome.action == "answer":
        # Compare by paragraph, since the answer may have been part of a reply to several questions.
        sent_text = "\n\n".join(turn.text.strip() for turn in request.history if turn.role == "assistant")
        if f"\n\n{outcome.text.strip()}\n\n" in f"\n\n{sent_text}\n\n":
            return RoutingOutcome("handoff", "The best answer has already been sent in this conversation.")
        return outcome
    unanswered_turns = takewhile(
        lambda turn_result: turn_result in {("faq", "clarify"), ("chat", "chat")}, reversed(request.previous_decisions)
    )
    if len(list(unanswered_turns)) + 1 >= MAX_UNANSWERED_TURNS:
        return RoutingOutcome("handoff", f"{MAX_UNANSWERED_TURNS} turns in a row led to no answer.")
    return outcome
