"""Fits a retrieval calibration on a team's labelled questions.

Each question is scored with examples and weights from the other folds, so the trials estimate performance on unseen
questions.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from knowledge.query import SearchQuery, SearchScope
from knowledge.search.index import SearchIndex
from knowledge.search.snapshot import IndexSnapshot
from knowledge.search.terms import normalize_text
from routing.confidence.calibration import Calibration, CalibrationExample, CalibrationTrial
from routing.confidence.logistic import fit_logistic
from routing.confidence.scoring import ScoredRanking, embed_examples, score_query
from routing.confidence.weights import load_shortlist_weights

_FOLD_COUNT = 10
_PRIOR_STRENGTH = 0.5


@dataclass(frozen=True, slots=True)
class LabelledQuery:
    query: SearchQuery
    keys: frozenset[int]
    """The keys of the sources that answer `query`. Empty if it is unanswerable."""


@dataclass(frozen=True, slots=True)
class _ScoredLabel:
    label: LabelledQuery
    rankings: Sequence[ScoredRanking]

    def is_correct(self, scored_ranking: ScoredRanking) -> bool:
        return scored_ranking.top_key in self.label.keys


def fit_calibration(
    index: SearchIndex, labels: Iterable[LabelledQuery], scope: SearchScope, on_progress: Callable[[int, int], None]
) -> Calibration:
    """Fit a calibration on `labels`. Blocking. `index` must be complete, and `scope` must contain a source."""
    # Duplicate questions would leak between folds.
    distinct_labels = list(
        {(normalize_text(label.query.text), label.query.history): label for label in labels}.values()
    )
    return index.run_on_snapshot(
        lambda snapshot: _fit_on_snapshot(index, snapshot, distinct_labels, scope, on_progress)
    )


def _fit_on_snapshot(
    index: SearchIndex,
    snapshot: IndexSnapshot,
    labels: Sequence[LabelledQuery],
    scope: SearchScope,
    on_progress: Callable[[int, int], None],
) -> Calibration:
    folds: list[list[_ScoredLabel]] = []
    for fold in range(_FOLD_COUNT):
        examples = embed_examples(
            index,
            _build_examples(label for label_index, label in enumerate(labels) if label_index % _FOLD_COUNT != fold),
        )
        folds.append([])
        for label in labels[fold::_FOLD_COUNT]:
            folds[-1].append(_ScoredLabel(label, score_query(snapshot, label.query, scope, examples, {})))
            on_progress(sum(map(len, folds)), len(labels))

    trials: list[CalibrationTrial] = []
    for held_out_fold in folds:
        training_labels = [scored_label for fold in folds if fold is not held_out_fold for scored_label in fold]
        trials += _build_trials(held_out_fold, _fit_confidence_weights(training_labels))
    return Calibration(
        audience=scope.audience,
        keys=snapshot.get_keys_in_scope(scope),
        examples=_build_examples(labels),
        confidence_weights=_fit_confidence_weights([scored_label for fold in folds for scored_label in fold]),
        trials=tuple(trials),
    )


def _build_examples(labels: Iterable[LabelledQuery]) -> tuple[CalibrationExample, ...]:
    """Convert `labels` to examples, omitting follow-ups, which need their history, and labels with several sources."""
    return tuple(
        CalibrationExample(label.query.text, min(label.keys, default=None))
        for label in labels
        if not label.query.history and len(label.keys) <= 1
    )


def _fit_confidence_weights(scored_labels: Sequence[_ScoredLabel]) -> dict[str, dict[str, float]]:
    """Fit weights on each label's top ranking only. Other partitions may have found a correct but unlabelled source."""
    by_shortlist_name: dict[str, list[_ScoredLabel]] = {}
    for scored_label in scored_labels:
        best_ranking = scored_label.rankings[0]
        shortlist = best_ranking.ranking.shortlist
        if best_ranking.confidence_weights is not None and not shortlist.exact_match_indexes:
            by_shortlist_name.setdefault(shortlist.name, []).append(scored_label)
    return {
        name: fit_logistic(
            [scored_label.rankings[0].ranking.build_features() for scored_label in group],
            [scored_label.is_correct(scored_label.rankings[0]) for scored_label in group],
            load_shortlist_weights()[name].confidence,
            _PRIOR_STRENGTH,
        )
        for name, group in by_shortlist_name.items()
    }


def _build_trials(
    fold: Sequence[_ScoredLabel], confidence_weights: Mapping[str, Mapping[str, float]]
) -> Iterator[CalibrationTrial]:
    for scored_label in fold:
        rankings = [
            replace(
                scored_ranking,
                confidence_weights=scored_ranking.confidence_weights
                and confidence_weights.get(scored_ranking.ranking.shortlist.name, scored_ranking.confidence_weights),
            )
            for scored_ranking in scored_label.rankings
        ]
        best_ranking = max(rankings, key=lambda scored_ranking: scored_ranking.confidence)
        yield CalibrationTrial(best_ranking.confidence, scored_label.is_correct(best_ranking))
