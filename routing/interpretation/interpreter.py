"""The model calls for one message: interpret, search once more, escalate once, and verify."""

from collections.abc import Awaitable, Callable, Sequence, Set
from dataclasses import dataclass, field, replace

from knowledge.query import SearchQuery
from routing.confidence.verdicts import ScoringPolicy, VerdictScorer
from routing.decision import QuestionResult
from routing.errors import ModelError, ModelResponseError, UnqualifiedModelError
from routing.execution_log import ExecutionLog, ExecutionStep
from routing.intent.classifier import ToolHint
from routing.interpretation.answer_proposals import AnswerProposal, build_proposal
from routing.interpretation.candidates import CandidateSource, merge_candidates
from routing.interpretation.prompt import build_messages
from routing.interpretation.schema import Interpretation
from routing.message_search import QuerySearch
from routing.models.chat import ModelTier
from routing.models.gateway import ModelGateway
from routing.request import Request
from routing.verification.drafts import AnswerDraft, verify_drafts

_MAX_EXTRA_QUERY_COUNT = 3
_ESCALATION_CANDIDATE_COUNT = 4
"""The strong model receives fewer sources, because its tokens dominate the cost."""
_SEARCH_DONE_NOTE = 'The search has been repeated with better queries. Do not use the action "search" again.'


@dataclass(slots=True)
class MessageInterpreter:
    """Holds the state of one run. Its methods raise ModelError if no qualified model responds."""

    request: Request
    instructions: str
    tools: Sequence[ToolHint]
    gateway: ModelGateway
    policy: ScoringPolicy
    execution_log: ExecutionLog
    run_queries: Callable[[Sequence[SearchQuery]], Awaitable[Sequence[QuerySearch]]]
    searches: list[QuerySearch]
    interpretations: list[Interpretation] = field(default_factory=list)
    _candidates: Sequence[CandidateSource] = ()
    _tier: ModelTier = "cheap"
    _model_names: set[str] = field(default_factory=set)

    @property
    def scorer(self) -> VerdictScorer:
        return self.policy.select_scorer(self._model_names)

    async def interpret_message(self) -> Interpretation:
        self._candidates = merge_candidates([search.result for search in self.searches])
        if self.gateway.has_tier("cheap"):
            try:
                return await self._call_model("cheap", self._candidates)
            except UnqualifiedModelError, ModelResponseError:
                if not self.gateway.has_tier("strong"):
                    raise
        self._tier = "strong"
        return await self._call_model("strong", self._candidates)

    async def vetoes_answer(self) -> bool:
        """Return whether a model that failed qualification reports that no source answers the message.

        Its other verdicts, such as selecting another source, are too unreliable to suppress a close match.
        """
        tier: ModelTier = "cheap" if self.gateway.has_tier("cheap") else "strong"
        try:
            interpretation = await self._call_model(tier, self._candidates, requires_qualified=False)
        except ModelError:
            return False
        return {(verdict.action, verdict.support) for verdict in interpretation.questions} == {("none", "none")}

    async def answer_questions(self, interpretation: Interpretation) -> list[QuestionResult]:
        interpretation = await self._repeat_search(interpretation)
        answer_proposals = self._build_proposals(interpretation, self._candidates, set())
        may_escalate = self._tier == "cheap" and self.gateway.has_tier("strong")
        if may_escalate and any(map(self._needs_escalation, answer_proposals)):
            answer_proposals, may_escalate = await self._escalate_proposals(answer_proposals), False
        answer_proposals = await self._verify_proposals(answer_proposals)
        if may_escalate and any(answer_proposal.errors for answer_proposal in answer_proposals):
            # Verification clears `evidence` on the proposals that passed, so none is verified twice.
            answer_proposals = await self._verify_proposals(await self._escalate_proposals(answer_proposals))
        return [answer_proposal.result for answer_proposal in answer_proposals]

    async def _repeat_search(self, interpretation: Interpretation) -> Interpretation:
        texts = [text for item in interpretation.questions if item.action == "search" for text in item.queries]
        if not (
            queries := [SearchQuery(text) for text in dict.fromkeys(texts) if text.strip()][:_MAX_EXTRA_QUERY_COUNT]
        ):
            return interpretation
        self.searches[:0] = await self.run_queries(queries)
        candidates = merge_candidates([search.result for search in self.searches])
        if {item.text for item in candidates} <= {item.text for item in self._candidates}:
            return interpretation
        self._candidates = candidates
        return await self._call_model(self._tier, candidates, _SEARCH_DONE_NOTE)

    def _needs_escalation(self, answer_proposal: AnswerProposal) -> bool:
        features = answer_proposal.result.features
        return bool(answer_proposal.errors) or (features is not None and self.policy.is_borderline(features))

    async def _escalate_proposals(self, answer_proposals: list[AnswerProposal]) -> list[AnswerProposal]:
        """Return the strong model's proposals, or `proposals` if it fails, since those that passed can be sent."""
        selected_keys = {hit.key for answer_proposal in answer_proposals for hit in answer_proposal.result.sources}
        other_keys = [candidate.hit.key for candidate in self._candidates if candidate.hit.key not in selected_keys]
        shown_keys = selected_keys.union(other_keys[: _ESCALATION_CANDIDATE_COUNT - 1])
        candidates = [candidate for candidate in self._candidates if candidate.hit.key in shown_keys]
        errors = " ".join(error for answer_proposal in answer_proposals for error in answer_proposal.errors)
        try:
            interpretation = await self._call_model("strong", candidates, errors and f"A draft was rejected: {errors}")
        except ModelError:
            return answer_proposals
        return self._build_proposals(interpretation, candidates, selected_keys)

    def _build_proposals(
        self, interpretation: Interpretation, candidates: Sequence[CandidateSource], earlier_keys: Set[int]
    ) -> list[AnswerProposal]:
        if not (interpretation.needs_knowledge and interpretation.questions):
            reason = "The model found no question that the knowledge can answer."
            return [AnswerProposal(QuestionResult(self.request.text, "handoff", reason))]
        answer_proposals = [
            build_proposal(verdict, candidates, self.scorer, earlier_keys) for verdict in interpretation.questions
        ]
        for answer_proposal in answer_proposals:
            result = answer_proposal.result
            scores = f"Confidence {result.confidence:.3f}, threshold {self.scorer.threshold:.3f}"
            source_id = result.sources[0].id if result.sources else "no source"
            summary = " ".join(answer_proposal.errors) or f"The model selected {source_id}. {scores}"
            self.execution_log.add_step(ExecutionStep("check", summary, input=result.question))
        return answer_proposals

    async def _verify_proposals(self, answer_proposals: list[AnswerProposal]) -> list[AnswerProposal]:
        # The assistant's `instructions` may supply facts, such as a phone number.
        guidance = (self.instructions,) if self.instructions.strip() else ()
        drafts = {
            index: AnswerDraft(
                answer_proposal.result.text, answer_proposal.evidence + guidance, self._get_requester_text()
            )
            for index, answer_proposal in enumerate(answer_proposals)
            if answer_proposal.evidence is not None
        }
        if not drafts:
            return answer_proposals
        errors = dict(
            zip(drafts, await verify_drafts(self.gateway, list(drafts.values()), self.execution_log), strict=True)
        )
        return [
            answer_proposal.reject_draft(errors[index])
            if errors.get(index)
            else replace(answer_proposal, evidence=None)
            for index, answer_proposal in enumerate(answer_proposals)
        ]

    def _get_requester_text(self) -> str:
        earlier_texts = (turn.text for turn in self.request.history if turn.role == "user")
        return "\n".join([*earlier_texts, self.request.subject, self.request.text])

    async def _call_model(
        self,
        tier: ModelTier,
        candidates: Sequence[CandidateSource],
        review_note: str = "",
        *,
        requires_qualified: bool = True,
    ) -> Interpretation:
        messages = build_messages(self.request, candidates, self.instructions, self.tools, review_note)
        interpretation = await self.gateway.complete_structured(
            tier, messages, Interpretation, self.execution_log, requires_qualified=requires_qualified
        )
        self._model_names.add(self.execution_log.steps[-1].model)
        self.interpretations.append(interpretation)
        return interpretation
