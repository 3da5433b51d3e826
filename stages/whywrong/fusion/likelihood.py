"""A linear model of which candidate is the label.

Likelihood is convex and uses every row's margin, so it needs far fewer rows than a search on
MAP@25 does, and it leaves scores that read as probabilities.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_softmax

from whywrong.data.rankings import Array

_SHARES = (1, 0.5, 0.25)
_LEAST_ROWS = 10  # The standard error of fewer rows is itself too unsure to test a gain by.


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


def log_likelihoods(
    features: Array, gold: Array, weights: Array, absent: Array | bool = False
) -> Array:
    """The label's log-probability, for each row that has its label."""
    return log_softmax(np.where(absent, -np.inf, features @ weights), axis=1)[gold]


def surely_better(
    plain: Array,
    fitted: Array,
    likelihoods: Callable[[Array], Array],
    raises_map: Callable[[Array], bool],
) -> Array | None:
    """Weights on the way from the plain to the fitted ones that tune shows to be better, if any.

    They must raise the likelihood by two standard errors. MAP@25 is too noisy on a few hundred rows
    to pass such a test for a real gain of 0.02, so it only has a veto. The whole way is tried
    first, then a half and a quarter of it.
    """
    if len(before := likelihoods(plain)) < _LEAST_ROWS:
        return None
    for share in _SHARES:
        weights = (plain + share * (fitted - plain)).round(3)
        gain = likelihoods(weights) - before
        sure = gain.mean() > 2 * gain.std(ddof=1) / np.sqrt(len(gain))
        if sure and raises_map(weights):
            return weights
    return None
