"""Computes the confidence threshold for a maximum error rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from routing.confidence.calibration import CalibrationTrial

EXACT_MATCH_CONFIDENCE = 0.999
"""The confidence of a verbatim match with a stored phrasing. It is also the maximum threshold."""
MIN_THRESHOLD = 0.5
"""An answer that is more likely incorrect than correct is never sent, whatever the overall error rate."""
SIGNIFICANCE_LEVEL = 0.1

_WORST_TO_MEAN_ERROR_RATIO = 3
"""Most answers are well above the threshold, so one at the threshold may have this multiple of `max_error_rate`."""
_PRIOR_LABEL_COUNT = 50
_UNCERTIFIED_TARGET_RATIO = 2 / 3
"""A fraction of `max_error_rate`. A threshold that barely meets the rate on few labels exceeds it on new data."""


@dataclass(frozen=True, slots=True)
class ConfidenceThreshold:
    confidence: float
    is_certified: bool
    """Whether the trials above the threshold bound the error rate to `max_error_rate`, at 90% confidence."""


def compute_default_threshold(max_error_rate: float) -> float:
    return min(max(1 - _WORST_TO_MEAN_ERROR_RATIO * max_error_rate, MIN_THRESHOLD), EXACT_MATCH_CONFIDENCE)


def tighten_threshold(threshold: float) -> float:
    """Return the threshold for a keyword-only search, which may have missed the best source."""
    return min((1 + threshold) / 2, EXACT_MATCH_CONFIDENCE)


def calibrate_threshold(trials: Sequence[CalibrationTrial], max_error_rate: float) -> ConfidenceThreshold:
    """Return the lowest threshold that passes the binomial test. If none does, `trials` can only raise the default."""
    candidates = _list_candidate_thresholds(trials)
    for confidence, answer_count, error_count in candidates:
        if _compute_binomial_cdf(error_count, answer_count, max_error_rate) <= SIGNIFICANCE_LEVEL:
            return ConfidenceThreshold(confidence, is_certified=True)
    target_error_rate = _UNCERTIFIED_TARGET_RATIO * max_error_rate
    default_threshold = compute_default_threshold(max_error_rate)
    observed_threshold = next(
        (
            confidence
            for confidence, answer_count, error_count in candidates
            if error_count <= target_error_rate * answer_count
        ),
        EXACT_MATCH_CONFIDENCE,
    )
    weight = len(trials) / (len(trials) + _PRIOR_LABEL_COUNT)
    return ConfidenceThreshold(
        min(default_threshold + weight * max(observed_threshold - default_threshold, 0), EXACT_MATCH_CONFIDENCE),
        is_certified=False,
    )


def compute_min_sample_size(max_error_rate: float) -> int | None:
    """Return the minimum number of answers, all correct, that can certify `max_error_rate`."""
    return math.ceil(math.log(SIGNIFICANCE_LEVEL) / math.log1p(-max_error_rate)) if 0 < max_error_rate < 1 else None


def _list_candidate_thresholds(trials: Sequence[CalibrationTrial]) -> list[tuple[float, int, int]]:
    """Return (threshold, answer count, error count) for each distinct confidence in `trials`, lowest first."""
    candidates, error_count = {}, 0
    for answer_count, trial in enumerate(sorted(trials, key=lambda trial: -trial.confidence), 1):
        error_count += not trial.is_correct
        if trial.confidence >= MIN_THRESHOLD:
            candidates[trial.confidence] = (trial.confidence, answer_count, error_count)
    return list(reversed(candidates.values()))


def _compute_binomial_cdf(error_count: int, answer_count: int, error_rate: float) -> float:
    """Return P(X <= error_count), or 1 if that exceeds the mean. Importing SciPy would add a second to every `ask`."""
    if error_rate >= 1:
        return 0
    if error_rate <= 0 or error_count > error_rate * answer_count:
        return 1
    counts = np.arange(error_count)
    log_ratios = np.log((answer_count - counts) / (counts + 1) * error_rate / (1 - error_rate))
    return float(np.exp(answer_count * math.log1p(-error_rate) + np.append(0, log_ratios.cumsum())).sum())
