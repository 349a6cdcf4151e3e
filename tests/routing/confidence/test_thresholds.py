import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

from routing.confidence.calibration import CalibrationTrial
from routing.confidence.logistic import fit_logistic
from routing.confidence.thresholds import (
    EXACT_MATCH_CONFIDENCE,
    MIN_THRESHOLD,
    calibrate_threshold,
    compute_default_threshold,
    compute_min_sample_size,
)


def test_certification_requires_45_correct_answers():
    assert compute_min_sample_size(0.05) == 45
    assert not calibrate_threshold([CalibrationTrial(0.9, True)] * 44, 0.05).is_certified
    assert calibrate_threshold([CalibrationTrial(0.9, True)] * 45, 0.05).is_certified


def test_threshold_excludes_confidence_with_errors():
    threshold = calibrate_threshold(
        [CalibrationTrial(0.9, True)] * 100 + [CalibrationTrial(0.7, True), CalibrationTrial(0.7, False)] * 20, 0.05
    )
    assert (threshold.confidence, threshold.is_certified) == (0.9, True)


def test_default_threshold_is_raised_only_by_many_errors():
    assert calibrate_threshold([CalibrationTrial(0.55, True)] * 3, 0.05).confidence == compute_default_threshold(0.05)
    assert (
        calibrate_threshold([CalibrationTrial(0.97, True), CalibrationTrial(0.97, False)] * 200, 0.05).confidence > 0.97
    )


def test_uncertified_threshold_is_at_least_default_and_adds_margin():
    assert calibrate_threshold([CalibrationTrial(0.55, True)] * 44, 0.05).confidence == compute_default_threshold(0.05)
    borderline_trials = (
        [CalibrationTrial(0.96, True)] * 19 + [CalibrationTrial(0.86, True)] * 19 + [CalibrationTrial(0.86, False)] * 2
    )
    assert 0.86 < calibrate_threshold(borderline_trials, 0.05).confidence < 0.96


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 400), st.integers(0, 1000), st.sampled_from([0, 0.01, 0.05, 0.2, 1]))
def test_certified_threshold_meets_clopper_pearson_bound(trial_count, seed, max_error_rate):
    rng = np.random.default_rng(seed)
    trials = [
        CalibrationTrial(confidence, rng.random() < confidence)
        for confidence in (EXACT_MATCH_CONFIDENCE * rng.beta(4, 0.4, trial_count)).round(3)
    ]
    threshold = calibrate_threshold(trials, max_error_rate)
    assert MIN_THRESHOLD <= threshold.confidence <= EXACT_MATCH_CONFIDENCE
    if threshold.is_certified:
        outcomes = [trial.is_correct for trial in trials if trial.confidence >= threshold.confidence]
        assert not beta.ppf(0.9, outcomes.count(False) + 1, outcomes.count(True)) > max_error_rate + 1e-9


def test_fitted_weights_leave_prior_only_with_many_samples():
    rng = np.random.default_rng(0)
    values = rng.normal(size=4000)
    samples, outcomes = [{"x": value} for value in values], list(rng.random(4000) < 1 / (1 + np.exp(-2 * values)))
    assert fit_logistic(samples, outcomes, {"x": -5}, prior_strength=1)["x"] == pytest.approx(2, abs=0.2)
    assert fit_logistic(samples[:2], outcomes[:2], {"x": -5}, prior_strength=1)["x"] == pytest.approx(-5, abs=0.5)
