"""Fits the default confidence weights on calibration.jsonl files, with leave-one-suite-out validation.

Usage: python benchmarks/fit_confidence.py SUITES_DIRECTORY CACHE_DIRECTORY

It rewrites routing/confidence/weights.json. No questions.jsonl is read. The cache stores vectors, reranker scores and
features between runs: delete its .cases files after a change to knowledge/search or to the questions.
"""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from fit_cases import TrainingCase, load_cases
from scipy.optimize import minimize

from bot.learning.evaluation.metrics import compute_reach
from knowledge.search.candidates import Shortlist
from routing.confidence.logistic import fit_logistic
from routing.confidence.scoring import ScoredRanking, rank_sources, resolve_conflicts
from routing.confidence.thresholds import compute_default_threshold
from routing.confidence.weights import CandidateRanking, ShortlistWeights, rank_shortlist

BENCHMARKS_DIRECTORY = Path(__file__).parent
CASES_PER_SUITE = 300
RANKING_REGULARIZATION = 0.02
CONFIDENCE_REGULARIZATION = 0.2


@dataclass(frozen=True)
class FeatureSelection:
    ranking_features: str
    confidence_features: str
    unanswerable_share: float
    """The assumed fraction of questions that have no answer."""


_VOTE_FEATURES = "intercept vote vote_margin bm25_margin ngram_similarity explained_variance has_examples substituted"
_FEW_PHRASINGS_RANKING = "vote bm25 answer_similarity"
_FEW_PHRASINGS_CONFIDENCE = f"{_VOTE_FEATURES} share_logit max_message_similarity unanswerable_advantage"
_MANY_PHRASINGS_SELECTION = FeatureSelection(
    "vote bm25", f"{_VOTE_FEATURES} term_coverage unanswerable_vote no_extra_terms", 0.7
)
_DOCUMENT_RANKING = "similarity page_similarity bm25 source_bm25 term_coverage heading_overlap"
_DOCUMENT_CONFIDENCE = "intercept share_logit term_coverage unanswerable_similarity substituted"
_CROSS_LANGUAGE_FAQ_CONFIDENCE = "intercept vote max_message_similarity max_similarity_margin"
FEATURE_SELECTIONS = {
    "english faq": FeatureSelection(
        f"{_FEW_PHRASINGS_RANKING} reranker_score", f"{_FEW_PHRASINGS_CONFIDENCE} reranker_score extra_terms", 0.5
    ),
    "english faq with many phrasings": _MANY_PHRASINGS_SELECTION,
    "english document": FeatureSelection(
        f"{_DOCUMENT_RANKING} reranker_score message_reranker_score",
        f"{_DOCUMENT_CONFIDENCE} query_length similarity page_similarity "
        "reranker_score message_reranker_score title_coverage",
        0.5,
    ),
    "multilingual faq": FeatureSelection(_FEW_PHRASINGS_RANKING, f"{_FEW_PHRASINGS_CONFIDENCE} no_extra_terms", 0.6),
    "multilingual faq with many phrasings": _MANY_PHRASINGS_SELECTION,
    "multilingual document": FeatureSelection(
        _DOCUMENT_RANKING, f"{_DOCUMENT_CONFIDENCE} message_similarity bm25 section_overlap heading_coverage", 0.5
    ),
    "cross-language faq": FeatureSelection(
        "vote max_similarity answer_similarity bm25", f"{_CROSS_LANGUAGE_FAQ_CONFIDENCE} share_logit", 0.5
    ),
    "cross-language faq with many phrasings": FeatureSelection(
        "vote", f"{_CROSS_LANGUAGE_FAQ_CONFIDENCE} vote_margin unanswerable_vote", 0.5
    ),
    "cross-language document": FeatureSelection(
        "similarity page_similarity bm25 source_bm25",
        "intercept share_logit message_similarity similarity_margin term_coverage",
        0.5,
    ),
}
"""FAQs assume the highest unanswerable share, because they answered the most near misses when held out."""


def fit_weights(selection: FeatureSelection, cases: Sequence[TrainingCase]) -> ShortlistWeights:
    # Each view is one sample, and the views of a question divide its weight.
    case_weights = _compute_sample_weights(cases, selection.unanswerable_share)
    samples = [
        (shortlist, case.expected_ids, case_weight / len(case.shortlists))
        for case, case_weight in zip(cases, case_weights, strict=True)
        for _, shortlist in case.shortlists
        if not shortlist.is_verbatim
    ]
    shortlists, expected, sample_weights = zip(*samples, strict=True)
    rank_weights = _fit_ranking_weights(shortlists, expected, sample_weights, selection.ranking_features.split())
    rankings = [rank_shortlist(shortlist, rank_weights) for shortlist in shortlists]
    outcomes = list(map(_is_correct, expected, rankings, strict=True))
    features = [ranking.build_features() for ranking in rankings]
    confidence_weights = fit_logistic(
        features,
        outcomes,
        dict.fromkeys(selection.confidence_features.split(), 0.0),
        CONFIDENCE_REGULARIZATION,
        sample_weights,
    )
    return ShortlistWeights(
        *({name: round(value, 3) for name, value in weights.items()} for weights in (rank_weights, confidence_weights))
    )


def _compute_sample_weights(cases: Sequence[TrainingCase], unanswerable_share: float) -> list[float]:
    """Return case weights that balance suites and their variants, and give each variant `unanswerable_share`."""
    variant_counts = Counter(suite for suite, _ in {(case.suite, case.variant) for case in cases})
    case_counts = Counter((case.suite, case.variant, bool(case.expected_ids)) for case in cases)
    return [
        CASES_PER_SUITE
        * (1 - unanswerable_share if case.expected_ids else unanswerable_share)
        / variant_counts[case.suite]
        / max(case_counts[case.suite, case.variant, bool(case.expected_ids)], 20)
        for case in cases
    ]


def _fit_ranking_weights(
    shortlists: Sequence[Shortlist],
    expected: Sequence[frozenset[str]],
    sample_weights: Sequence[float],
    feature_names: list[str],
) -> dict[str, float]:
    """Fit a softmax over each shortlist, with all weights constrained to be non-negative."""
    width = max(len(shortlist.candidates) for shortlist in shortlists)
    feature_tensor = np.zeros((len(shortlists), width, len(feature_names)))
    is_present, is_correct = np.zeros((2, len(shortlists), width), bool)
    for index, (shortlist, expected_ids) in enumerate(zip(shortlists, expected, strict=True)):
        size = len(shortlist.candidates)
        feature_tensor[index, :size] = np.column_stack([shortlist.features[name] for name in feature_names])
        is_present[index, :size] = True
        is_correct[index, :size] = [candidate.source.id in expected_ids for candidate in shortlist.candidates]
    has_correct_candidate = is_correct.any(axis=1)
    feature_tensor, is_present, is_correct, row_weights = (
        feature_tensor[has_correct_candidate],
        is_present[has_correct_candidate],
        is_correct[has_correct_candidate],
        np.array(sample_weights)[has_correct_candidate],
    )

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(feature_tensor @ weights) * is_present
        total_odds, correct_odds = odds.sum(axis=1, keepdims=True), (odds * is_correct).sum(axis=1, keepdims=True)
        gradient = np.einsum(
            "c,ck,ckn->n", row_weights, odds / total_odds - odds * is_correct / correct_odds, feature_tensor
        )
        loss = row_weights @ np.log(total_odds / correct_odds)[:, 0]
        return loss + RANKING_REGULARIZATION * weights @ weights / 2, gradient + RANKING_REGULARIZATION * weights

    bounds = [(0, None)] * len(feature_names)
    solution = minimize(compute_loss, np.zeros(len(feature_names)), jac=True, bounds=bounds)
    return dict(zip(feature_names, solution.x.tolist(), strict=True))


def _is_correct(expected_ids: frozenset[str], ranking: CandidateRanking) -> bool:
    return ranking.shortlist.candidates[ranking.order[0]].source.id in expected_ids


def score_case(case: TrainingCase, weights: ShortlistWeights) -> tuple[float, list[bool]]:
    """Return the confidence, and for each hit whether it is expected."""
    rankings = resolve_conflicts(
        [
            ScoredRanking(rank_shortlist(shortlist, weights.ranking), weights.confidence, True, view)
            for view, shortlist in case.shortlists
        ]
    )
    return rankings[0].confidence, [candidate.source.id in case.expected_ids for candidate, _ in rank_sources(rankings)]


def evaluate_weights(cases: Sequence[TrainingCase], weights: ShortlistWeights) -> str:
    confidences, hits = zip(*(score_case(case, weights) for case in cases), strict=True)
    confidence, is_correct = np.array(confidences), np.array([hit_flags[0] for hit_flags in hits])
    is_answered = confidence >= compute_default_threshold(0.05)
    answerable_count = max(sum(bool(case.expected_ids) for case in cases), 1)
    metrics = {
        "hit@1": is_correct.sum() / answerable_count,
        "hit@5": sum(any(hit_flags[:5]) for hit_flags in hits) / answerable_count,
        "hit@8": sum(map(any, hits)) / answerable_count,
        "reach@5": compute_reach(zip(confidence, is_correct, strict=True), 0.05) / answerable_count,
        "resolved": (is_answered & is_correct).sum() / answerable_count,
        "wrong": (is_answered & ~is_correct).sum() / max(is_answered.sum(), 1),
    }
    return "  ".join(f"{name} {100 * value:5.1f}" for name, value in metrics.items()) + f"  answers {is_answered.sum()}"


def main(suites_directory: Path, cache_directory: Path) -> None:
    cache_directory.mkdir(parents=True, exist_ok=True)
    bundled_suites = [
        path.parent
        for path in (BENCHMARKS_DIRECTORY / "data").glob("*/calibration.jsonl")
        if (path.parent / "knowledge").is_dir()
    ]
    cases = [
        case
        for suite in sorted([*suites_directory.iterdir(), *bundled_suites])
        for case in load_cases(suite, cache_directory)
    ]
    default_weights = {}
    for partition, selection in FEATURE_SELECTIONS.items():
        partition_cases = [case for case in cases if case.partition == partition]
        for suite in dict.fromkeys(case.suite for case in partition_cases):
            if not (training_cases := [case for case in partition_cases if case.suite != suite]):
                continue
            weights = fit_weights(selection, training_cases)
            held_out_cases = [case for case in partition_cases if case.suite == suite]
            for variant in dict.fromkeys(case.variant for case in held_out_cases):
                metrics = evaluate_weights([case for case in held_out_cases if case.variant == variant], weights)
                print(f"{partition:40}{suite:16}{variant:31}{metrics}")
        default_weights[partition] = asdict(fit_weights(selection, partition_cases))
    (BENCHMARKS_DIRECTORY.parent / "routing/confidence/weights.json").write_text(
        json.dumps(default_weights, indent=2) + "\n"
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
