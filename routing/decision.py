"""What the router decides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from knowledge.query import SearchHit
from routing.execution_log import ExecutionStep
from routing.request import RequesterFact, RouteName, RoutingAction

Priority = Literal["P0", "P1", "P2", "P3"]
WriteStatus = Literal["success", "empty", "error", "rejected", "withdrawn", "expired", "unknown"]


@dataclass(frozen=True, slots=True)
class WriteCall:
    """A change that a model proposes. Routing never runs it: the bot journals it, gets approval and executes it."""

    call_id: str
    tool: str
    arguments: str
    """Validated, as canonical JSON. Approval binds exactly this."""
    needs_approval: bool
    is_idempotent: bool
    """The tool takes an idempotency key, so a crash may repeat it."""
    plan: str
    """What will change, in words that code made from the tool and its arguments."""
    evidence: str
    """What the run had read that bears on it."""
    reason: str
    """The model's own words."""


@dataclass(frozen=True, slots=True)
class WriteResult:
    call_id: str
    status: WriteStatus
    """A person rejects a write; the asker withdraws it by writing again before it runs."""
    content: str
    """For the model and the log. That of a rejection reaches neither the model nor the asker."""
    rejection_message: str = ""
    """Why a precondition did not hold, in words that the asker may read."""


@dataclass(frozen=True, slots=True)
class RoutingOutcome:
    action: RoutingAction
    reason: str
    text: str = ""
    """Markdown for the asker. Empty when nothing needs saying."""
    cited_sources: tuple[SearchHit, ...] = ()
    """What the text rests on. A hand-off has text and citations if some of its questions were answered."""
    related_sources: tuple[SearchHit, ...] = ()
    """On a hand-off, the sources with a URL that may help the requester meanwhile."""
    priority: Priority = "P2"
    category: str = ""
    writes: tuple[WriteCall, ...] = ()
    task_state: str | None = None
    learned_facts: tuple[RequesterFact, ...] = ()
    needs_identity: bool = False
    """A hand-off only because the asker is not verified."""
    rejects_last_answer: bool = False

    @property
    def needs_reply(self) -> bool:
        return bool(self.text) or self.action != "chat"


@dataclass(frozen=True, slots=True)
class QuestionResult:
    """How one question of a message fared against the knowledge."""

    question: str
    action: Literal["answer", "clarify", "handoff"]
    reason: str
    text: str = ""
    sources: tuple[SearchHit, ...] = ()
    """The selected source first. On an answer, the others are those that the text also rests on."""
    confidence: float = 0
    features: Mapping[str, float] | None = None
    """What `confidence` was computed from, if a model proposed an answer that no check rejected."""


@dataclass(frozen=True, slots=True)
class Decision:
    route: RouteName
    outcome: RoutingOutcome
    confidence: float
    """The chance that answering from the first source is right, whatever the action."""
    sources: tuple[SearchHit, ...]
    steps: tuple[ExecutionStep, ...]
    language: str = "en"
    """The message's language, as an ISO 639-1 code."""
    requester_name: str = ""
    """The name with which the requester signed the message, if a model found one."""
    questions: tuple[QuestionResult, ...] = ()
    threshold: float = 0
    """The confidence that each of `questions` needed for an answer."""

    @property
    def min_confidence(self) -> float:
        """The highest threshold at which every question would be answered."""
        return min((question.confidence for question in self.questions), default=0)

    @property
    def lacks_confidence(self) -> bool:
        return self.route == "faq" and self.min_confidence < self.threshold

    @property
    def model_failure(self) -> str | None:
        """The error of the last model call, if that call failed."""
        last_step = next((step for step in reversed(self.steps) if step.model), None)
        return last_step.summary if last_step and last_step.kind == "error" else None

    @property
    def model_call_count(self) -> int:
        return sum(step.kind == "model" for step in self.steps)

    @property
    def token_count(self) -> int:
        return sum(step.token_count for step in self.steps)

    @property
    def cost_usd(self) -> float | None:
        """None if a model's price is not known."""
        costs = [step.cost_usd for step in self.steps]
        return None if None in costs else sum((cost for cost in costs if cost), 0.0)
