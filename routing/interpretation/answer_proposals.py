"""Scores a model's verdict on one question, and checks it against the sources in the prompt."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from routing.confidence.verdicts import VerdictScorer, build_features
from routing.decision import QuestionResult
from routing.faq.composition import deduplicate_hits, describe_low_confidence
from routing.interpretation.candidates import CandidateSource
from routing.interpretation.schema import QuestionVerdict
from routing.memory.text import truncate_text
from routing.verification.quotes import locate_quote

_MAX_REASON_CHARACTERS = 300
_MAX_CLARIFYING_CHARACTERS = 400
_MAX_ANSWER_CHARACTERS = 8000
_DECLINED_CONFIDENCE_FACTOR = 0.1
"""The factor for the retrieval confidence of a source that was in the prompt and that the model did not answer from."""


@dataclass(frozen=True, slots=True)
class AnswerProposal:
    result: QuestionResult
    evidence: tuple[str, ...] | None = None
    """The passages to verify the text against. None if the text is a stored answer or nothing is sent."""
    errors: tuple[str, ...] = ()

    def reject_draft(self, errors: Sequence[str]) -> AnswerProposal:
        reason = f"The drafted reply failed verification. {errors[0]}"
        result = replace(self.result, action="handoff", reason=reason, text="", features=None)
        return AnswerProposal(result, errors=tuple(errors))


def build_proposal(
    verdict: QuestionVerdict, candidates: Sequence[CandidateSource], scorer: VerdictScorer, earlier_keys: Set[int]
) -> AnswerProposal:
    """Score and check `verdict`. `earlier_keys` are the sources that a previous model selected for this message."""
    selected_source = candidates[verdict.source - 1] if 0 < verdict.source <= len(candidates) else None
    best_source = selected_source or next(iter(candidates), None)
    explanation = truncate_text(" ".join(verdict.reason.split()), _MAX_REASON_CHARACTERS)
    result = QuestionResult(
        verdict.question,
        "handoff",
        f"The knowledge does not answer this. {explanation}".strip(),
        sources=(selected_source.hit,) if selected_source else (),
        confidence=_DECLINED_CONFIDENCE_FACTOR * best_source.retrieval_confidence if best_source else 0,
    )
    text = verdict.text.strip()
    if verdict.action == "clarify":
        answer_proposal = AnswerProposal(
            replace(result, action="clarify", reason="The request is unclear.", text=text), evidence=()
        )
        if 0 < len(text) <= _MAX_CLARIFYING_CHARACTERS:
            return answer_proposal
        return answer_proposal.reject_draft(
            [f"The clarifying question is empty or over {_MAX_CLARIFYING_CHARACTERS} characters."]
        )
    if not verdict.proposes_answer:
        return AnswerProposal(result)
    if selected_source is None:
        return AnswerProposal(result).reject_draft([f"There is no source {verdict.source}."])

    features = build_features(
        model_probability=verdict.probability / 100,
        is_partial=verdict.support == "partial",
        is_entry=selected_source.hit.is_faq,
        retrieval_confidence=selected_source.retrieval_confidence,
        agreement=(1 if selected_source.hit.key in earlier_keys else -1) if earlier_keys else 0,
    )
    result = replace(result, confidence=scorer.compute_confidence(features), features=features)
    if result.confidence < scorer.threshold:
        return AnswerProposal(
            replace(result, reason=f"{describe_low_confidence(selected_source.hit)} {explanation}".strip())
        )
    return _attach_evidence(replace(result, action="answer", text=text), verdict.quotes, selected_source, candidates)


def _attach_evidence(
    result: QuestionResult,
    quotes: Sequence[str],
    selected_source: CandidateSource,
    candidates: Sequence[CandidateSource],
) -> AnswerProposal:
    hit = selected_source.hit
    if hit.is_faq and result.text in ("", selected_source.text):
        return AnswerProposal(replace(result, reason="An FAQ entry answers it.", text=hit.passage.text))
    answer_proposal = AnswerProposal(replace(result, reason="A model wrote the answer, and it passed verification."))
    if not 0 < len(result.text) <= _MAX_ANSWER_CHARACTERS:
        return answer_proposal.reject_draft([f"The answer is empty or over {_MAX_ANSWER_CHARACTERS:,} characters."])

    passages = {selected_source: [selected_source.text] if hit.is_faq else []}
    for quote in quotes:
        quote_matches = (
            (candidate, locate_quote(quote, _render_with_title(candidate)))
            for candidate in (selected_source, *candidates)
        )
        quoted_source, passage = next(
            ((candidate, passage) for candidate, passage in quote_matches if passage), (selected_source, None)
        )
        if passage is None:
            return answer_proposal.reject_draft(
                [f"The quote “{truncate_text(' '.join(quote.split()), 80)}” is not in the sources."]
            )
        passages.setdefault(quoted_source, []).append(passage)
    if not passages[selected_source]:
        return answer_proposal.reject_draft([f"The answer quotes nothing from its source, “{hit.title}”."])
    evidence = tuple("\n\n".join(dict.fromkeys([candidate.hit.title, *texts])) for candidate, texts in passages.items())
    return AnswerProposal(
        replace(answer_proposal.result, sources=deduplicate_hits(candidate.hit for candidate in passages)), evidence
    )


def _render_with_title(candidate: CandidateSource) -> str:
    return f"# {candidate.hit.title}\n\n{candidate.text}"
