"""Combines retrieval confidence with model verdicts into the confidence of a proposed answer."""

import math
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from pydantic import TypeAdapter

from knowledge.query import SearchScope
from knowledge.search.index import SearchIndex
from routing.confidence.calibration import Calibration
from routing.confidence.thresholds import calibrate_threshold, compute_default_threshold
from routing.confidence.weights import predict_probability

type Features = Mapping[str, float]

_BORDERLINE_WIDTH = 0.05
_compute_threshold = lru_cache(maxsize=1)(calibrate_threshold)
_MAX_CONFIDENCE = 0.998
"""Below EXACT_MATCH_CONFIDENCE, which is reserved for a verbatim match."""


def build_features(
    *,
    model_probability: float,
    is_partial: bool,
    is_entry: bool,
    retrieval_confidence: float,
    agreement: int,
) -> dict[str, float]:
    """`agreement` is 1 if another model chose the same source, -1 if it chose another, and 0 if none was asked."""
    kind = "entry" if is_entry else "document"
    return {
        f"{kind}_intercept": 1,
        "retrieval_confidence": _compute_logit(retrieval_confidence),
        f"{kind}_model_probability": _compute_logit(model_probability),
        "partial_support": is_partial,
        "agreement": agreement,
    }


@dataclass(frozen=True, slots=True)
class VerdictScorer:
    weights: Features
    threshold: float

    @classmethod
    def from_defaults(cls, max_error_rate: float) -> VerdictScorer:
        return cls(load_default_weights(), compute_default_threshold(max_error_rate))

    def compute_confidence(self, features: Features) -> float:
        return min(predict_probability(features, self.weights), _MAX_CONFIDENCE)


@dataclass(frozen=True, slots=True)
class ScoringPolicy:
    """The scorers that may apply to one request."""

    default: VerdictScorer
    calibrated: VerdictScorer | None = None
    calibrated_models: frozenset[str] = frozenset()

    def select_scorer(self, model_names: Set[str]) -> VerdictScorer:
        """Return the calibrated scorer if it was fitted with all of `model_names`, and otherwise the default."""
        return self.calibrated if self.calibrated and model_names <= self.calibrated_models else self.default

    def is_borderline(self, features: Features) -> bool:
        """Return whether the confidence is just below the default threshold.

        The calibration is ignored, because its trials would otherwise describe a different escalation policy.
        """
        return 0 < self.default.threshold - self.default.compute_confidence(features) <= _BORDERLINE_WIDTH


@dataclass(frozen=True, slots=True)
class ScoringPolicyLoader:
    index: SearchIndex
    get_calibration: Callable[[], Calibration | None]
    max_error_rate: float
    prompt_version: str

    def load_policy(self, scope: SearchScope) -> ScoringPolicy:
        """Return the scorers for `scope`. Blocking."""
        default_scorer, calibration = VerdictScorer.from_defaults(self.max_error_rate), self.get_calibration()
        verdicts = calibration.verdicts if calibration else None
        if calibration is None or verdicts is None or verdicts.prompt_version != self.prompt_version:
            return ScoringPolicy(default_scorer)
        threshold = _compute_threshold(verdicts.trials, self.max_error_rate).confidence
        if calibration.keys != self.index.run_on_snapshot(lambda snapshot: snapshot.get_keys_in_scope(scope)):
            # The trials used a different set of sources, so they do not justify a threshold below the default.
            threshold = max(threshold, default_scorer.threshold)
        return ScoringPolicy(default_scorer, VerdictScorer(verdicts.weights, threshold), verdicts.model_names)


@cache
def load_default_weights() -> Features:
    """Load verdicts.json, which benchmarks/fit_verdicts.py generates."""
    return TypeAdapter(dict[str, float]).validate_json(files(__package__).joinpath("verdicts.json").read_bytes())


def _compute_logit(probability: float) -> float:
    clamped_probability = min(max(probability, 0.02), 0.98)
    return math.log(clamped_probability / (1 - clamped_probability))
