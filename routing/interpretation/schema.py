"""The structured response that interpret.md asks for."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel

IntentLabel = Literal["question", "task", "person", "not_helped", "greeting", "thanks"]
Urgency = Literal["none", "injury", "legal", "chargeback", "fraud", "erasure", "compensation"]


class QuestionVerdict(BaseModel):
    question: str = ""
    reason: str = ""
    action: Literal["entry", "answer", "search", "clarify", "none"]
    source: int = 0
    """A candidate's number in the prompt, counted from 1."""
    support: Literal["full", "partial", "none"] = "none"
    # Clamped and not bounded, because several providers reject `minimum` and `maximum` in a schema.
    probability: Annotated[int, AfterValidator(lambda value: min(max(value, 0), 100))] = 0
    quotes: list[str] = []
    text: str = ""
    queries: list[str] = []

    @property
    def proposes_answer(self) -> bool:
        return self.action in ("entry", "answer") and self.support != "none"


class Interpretation(BaseModel):
    language: str = ""
    name: str = ""
    intent: IntentLabel
    urgency: Urgency = "none"
    tool: str = ""
    questions: list[QuestionVerdict] = []

    @property
    def needs_knowledge(self) -> bool:
        return self.urgency == "none" and self.intent != "person"
