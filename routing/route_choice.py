"""`RouteChoice`, and the choices that model routing and local routing share."""

from dataclasses import dataclass

from routing.decision import QuestionResult, RoutingOutcome
from routing.intent.signals import depends_on_attachment
from routing.intent.urgency import UrgentCategory
from routing.request import Request, RouteName


@dataclass(frozen=True, slots=True)
class RouteChoice:
    route: RouteName
    outcome: RoutingOutcome | None = None
    """None for a greeting. For a task, it is the fallback outcome in case the task cannot run."""
    questions: tuple[QuestionResult, ...] = ()
    threshold: float = 0
    language: str = ""
    requester_name: str = ""


HUMAN_REQUESTED = RouteChoice("human", RoutingOutcome("handoff", "The requester asks for a person."))
ANSWER_REJECTED = RouteChoice(
    "human", RoutingOutcome("handoff", "The requester says that the answer did not help.", rejects_last_answer=True)
)
THANKS = RouteChoice("chat", RoutingOutcome("chat", "Thanks needs no reply."))
GREETING = RouteChoice("chat")


def route_urgent(category: UrgentCategory) -> RouteChoice:
    outcome = RoutingOutcome("handoff", category.reason, priority=category.priority, category=category.name)
    return RouteChoice("human", outcome)


def route_unreadable_attachment(request: Request) -> RouteChoice | None:
    """Return a hand-off if `request` depends on an attachment that could not be parsed. Blocking."""
    names = [attachment.name for attachment in request.attachments if not attachment.is_readable]
    if not (names and depends_on_attachment(request.text)):
        return None
    reason = f"The question depends on an attachment that cannot be read: {', '.join(names)}."
    return RouteChoice("human", RoutingOutcome("handoff", reason))
