"""A linear model of which candidate is the label.

Likelihood is convex and uses every row's margin, so it needs far fewer rows than a search on
MAP@25 does, and it leaves scores that read as probabilities.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from whywrong.data.rankings import Array


def fit_choice(
    features: Array,  # [rows, candidates, features]
    gold: Array,  # [rows, candidates]
    ridge: float,
    centre: Array | float = 0,
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
    absent: Array | None = None,  # [rows, candidates]
) -> Array:
    """The likeliest weights, drawn towards `centre`. A row without its label plays no part."""
    from scipy.optimize import minimize  # Only fitting needs it, and it is slow to import.

    found = gold.any(axis=1)
    gold, flat = gold[found], features[found].reshape(-1, features.shape[-1])
    barred = 0 if absent is None else np.where(absent[found], -np.inf, 0)
    start = np.zeros(flat.shape[1]) + centre

    def cost(weights: Array) -> tuple[float, Array]:
        log_probs = log_softmax((flat @ weights).reshape(gold.shape) + barred, axis=1)
        slope, offset = (np.exp(log_probs) - gold).ravel() @ flat, weights - start
        return -log_probs[gold].sum() + ridge * offset @ offset, slope + 2 * ridge * offset

    if not found.any():
        return start
    return minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x
