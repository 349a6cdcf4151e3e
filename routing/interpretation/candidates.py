"""Merges the results of several searches into the sources for the prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from knowledge.query import SearchHit
from routing.interpretation.excerpts import build_excerpt
from routing.masking import mask_secrets
from routing.retrieval import RetrievalResult

MIN_CANDIDATE_COUNT = 8
MAX_CANDIDATE_COUNT = 12
_MAX_EXCERPT_CHARACTERS = (4000, 3000, 3000, 1500)
"""The limit for each rank. The last value applies to all later ranks."""
_MAX_PHRASING_COUNT = 10
_MAX_PHRASING_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class CandidateSource:
    hit: SearchHit
    text: str
    """An FAQ entry's answer or a document's excerpt, with secrets masked."""
    phrasings: tuple[str, ...] = ()
    retrieval_confidence: float = 0
    """The probability that this source is correct, from retrieval features only."""


def merge_candidates(results: Sequence[RetrievalResult]) -> tuple[CandidateSource, ...]:
    """Interleave the hits of `results`, so that the best source of every search is included."""
    limit = min(MIN_CANDIDATE_COUNT + len(results) - 1, MAX_CANDIDATE_COUNT)
    hits_by_rank = zip_longest(*([(hit, result) for hit in result.hits] for result in results))
    occurrences: dict[int, list[tuple[SearchHit, RetrievalResult]]] = {}
    for hit, result in (pair for row in hits_by_rank for pair in row if pair):
        occurrences.setdefault(hit.key, []).append((hit, result))
    return tuple(
        _build_candidate(source_occurrences, rank)
        for rank, source_occurrences in enumerate(list(occurrences.values())[:limit])
    )


def estimate_retrieval_confidence(hit: SearchHit, result: RetrievalResult) -> float:
    return result.confidence * hit.score / result.hits[0].score


def _build_candidate(occurrences: Sequence[tuple[SearchHit, RetrievalResult]], rank: int) -> CandidateSource:
    hit = occurrences[0][0]
    matches = [result.matches[hit.key] for _, result in occurrences]
    source = matches[0].source
    # Two questions may need two sections of one document.
    indexes = [index for row in zip_longest(*(match.passage_indexes for match in matches)) for index in row]
    max_characters = _MAX_EXCERPT_CHARACTERS[min(rank, len(_MAX_EXCERPT_CHARACTERS) - 1)]
    excerpt = build_excerpt(source, [index for index in indexes if index is not None], max_characters)
    phrasings = (source.questions[index] for index in matches[0].question_indexes[:_MAX_PHRASING_COUNT])
    return CandidateSource(
        hit,
        mask_secrets(hit.passage.text if hit.is_faq else excerpt),
        tuple(" ".join(phrasing.split())[:_MAX_PHRASING_CHARACTERS] for phrasing in phrasings),
        max(estimate_retrieval_confidence(*occurrence) for occurrence in occurrences),
    )
