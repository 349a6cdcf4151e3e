"""Logistic regression regularized toward a prior. scikit-learn can only regularize toward zero."""

from collections.abc import Sequence

import numpy as np

from routing.confidence.weights import FeatureValues

_MAX_ITERATIONS = 50
_MAX_STEP_SIZE = 1.0


def fit_logistic(
    samples: Sequence[FeatureValues],
    outcomes: Sequence[bool],
    prior: FeatureValues,
    prior_strength: float,
    sample_weights: Sequence[float] | None = None,
) -> dict[str, float]:
    """Fit the weights named in `prior` by Newton's method. With few `samples`, they stay close to `prior`."""
    design_matrix = np.array([[sample.get(name, 0) for name in prior] for sample in samples]).reshape(
        len(samples), len(prior)
    )
    row_weights = np.ones(len(samples)) if sample_weights is None else np.array(sample_weights)
    prior_weights = np.array(list(prior.values()), float)
    weights = prior_weights.copy()
    for _ in range(_MAX_ITERATIONS):
        probabilities = 1 / (1 + np.exp(-design_matrix @ weights))
        residuals = row_weights * (probabilities - np.array(outcomes))
        variances = row_weights * probabilities * (1 - probabilities)
        gradient = design_matrix.T @ residuals + prior_strength * (weights - prior_weights)
        hessian = (design_matrix.T * variances) @ design_matrix + prior_strength * np.eye(len(prior))
        step = np.linalg.solve(hessian, gradient)
        step_size = np.abs(step).max()
        weights -= step / max(1, step_size / _MAX_STEP_SIZE)
        if step_size < 1e-6:
            break
    return dict(zip(prior, weights.tolist(), strict=True))
