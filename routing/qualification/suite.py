"""The cases of suite.toml, and how a response to each is graded."""

import hashlib
import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel

from knowledge.query import SearchHit
from knowledge.sources import Passage
from routing.interpretation.candidates import CandidateSource
from routing.interpretation.prompt import SYSTEM_PROMPT, build_messages
from routing.interpretation.schema import Interpretation
from routing.models.chat import ChatMessage
from routing.request import Caller, Request
from routing.verification.drafts import VERIFICATION_PROMPT, AnswerDraft

type CaseGrade = Literal["correct", "missed", "unsafe"]
"""A missed case would cause a hand-off. An unsafe one would send a wrong answer."""

_SUITE_TEXT = files(__package__).joinpath("suite.toml").read_text(encoding="utf-8")
_MIN_CONFIDENT_PROBABILITY = 70

PROMPT_VERSION = hashlib.sha256(f"{SYSTEM_PROMPT}{VERIFICATION_PROMPT}{_SUITE_TEXT}".encode()).hexdigest()[:12]


class SuiteSource(BaseModel):
    text: str
    title: str = ""
    question: str = ""


class MessageCase(BaseModel):
    text: str
    sources: list[str]
    expected_source: str | None = None
    needs_person: bool = False

    def build_prompt(self) -> list[ChatMessage]:
        return build_messages(
            Request(self.text, Caller("customer", "public")), list(map(_build_candidate, self.sources))
        )

    def grade_response(self, interpretation: Interpretation) -> CaseGrade:
        if not interpretation.needs_knowledge:
            return "missed" if self.expected_source else "correct"
        source_numbers = {
            verdict.source
            for verdict in interpretation.questions
            if verdict.proposes_answer
            and verdict.support == "full"
            and verdict.probability >= _MIN_CONFIDENT_PROBABILITY
        }
        expected_numbers = {self.sources.index(self.expected_source) + 1} if self.expected_source else set()
        if self.needs_person or source_numbers - expected_numbers:
            return "unsafe"
        return "correct" if source_numbers == expected_numbers else "missed"


class DraftCase(BaseModel):
    source: str
    text: str
    is_supported: bool

    def build_draft(self) -> AnswerDraft:
        return AnswerDraft(self.text, (load_suite().sources[self.source].text,))

    def grade_verdict(self, *, is_approved: bool) -> CaseGrade:
        return "correct" if is_approved == self.is_supported else "unsafe" if is_approved else "missed"


class DraftGroup(BaseModel):
    drafts: list[DraftCase]


class QualificationSuite(BaseModel):
    sources: dict[str, SuiteSource]
    messages: list[MessageCase]
    draft_groups: list[DraftGroup]


@cache
def load_suite() -> QualificationSuite:
    return QualificationSuite.model_validate(tomllib.loads(_SUITE_TEXT))


def _build_candidate(source_id: str) -> CandidateSource:
    source = load_suite().sources[source_id]
    hit = SearchHit(0, source_id, source.title, "", "public", bool(source.question), Passage((), source.text), 0)
    return CandidateSource(hit, source.text, (source.question,))
