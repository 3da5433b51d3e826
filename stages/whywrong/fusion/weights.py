"""Fuse a step's scores with the incoming ones, at weights fitted on tune."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp

from whywrong.data.metrics import precisions
from whywrong.data.queries import has_rationale
from whywrong.data.rankings import Array, Rankings, either
from whywrong.fusion.likelihood import fit_choice, log_likelihoods, surely_better
from whywrong.fusion.rationales import fit_each_kind
from whywrong.reranking.steps import StepWeights

Weight = float | Literal["replace"]

_RIDGE = 0.5  # Towards leaving the ranking as it is.
_LEAST_INCOMING = 0.02  # Candidates that a step scores alike keep their order.


def fuse(
    incoming: Rankings, scores: Rankings, first: int, weight: Weight, incoming_weight: float = 1
) -> Rankings:
    """Apply the scores of the window that starts at rank `first`. Other ranks keep their order.

    The window's probability is shared out anew, within the bounds that its neighbours set, so
    that probabilities never rise down a ranking. Candidates with no score follow those with one.
    A candidate that is new to the ranking takes over the incoming score of the one it displaced.
    """
    scores = scores.select(incoming.distractors)
    span = slice(first - 1, first - 1 + scores.log_probs.shape[1])
    rows, places = np.nonzero(scores.misconceptions != incoming.misconceptions[:, span])
    if (incoming.misconceptions[rows] == scores.misconceptions[rows, places, None]).any():
        raise ValueError("these scores belong to another ranking")
    if weight == 0 or not scores.log_probs.size:
        return incoming
    old = incoming.log_probs[:, span]
    own = scores.log_probs
    logits = own if weight == "replace" else incoming_weight * old + weight * own
    logits = np.where(unscored(scores)[:, None], old, logits)
    scored = np.isfinite(logits)
    new = log_softmax(logits, axis=1) + logsumexp(old, axis=1, b=scored, keepdims=True)
    order = np.argsort(-logits, axis=1, kind="stable")
    new = np.minimum.accumulate(np.take_along_axis(np.where(scored, new, old), order, 1), axis=1)

    bounds = np.pad(incoming.log_probs, ((0, 0), (1, 1)), constant_values=(np.inf, -np.inf))
    ids, log_probs = incoming.misconceptions.copy(), incoming.log_probs.copy()
    ids[:, span] = np.take_along_axis(scores.misconceptions, order, axis=1)
    log_probs[:, span] = new.clip(bounds[:, [span.stop + 1]], bounds[:, [span.start]])
    drift = logsumexp(log_probs, axis=1) - logsumexp(incoming.log_probs, axis=1)
    return Rankings(incoming.distractors, ids, log_probs - drift[:, None])


def fuse_rows(
    rows: pd.DataFrame, incoming: Rankings, scores: Rankings, first: int, weights: StepWeights
) -> Rankings:
    """As `fuse`, with each row at the weights of its kind."""
    incoming = incoming.select(rows["id"])
    fused = (fuse(incoming, scores, first, *weights.pair(kind)) for kind in (True, False))
    return either(has_rationale(rows), *fused)


def unscored(scores: Rankings) -> Array:
    """The rows on which a step failed. They keep their incoming scores."""
    return np.asarray(np.isneginf(scores.log_probs).all(axis=1))


def fit_step_weights(
    incoming: Rankings, scores: Rankings, first: int, tune: pd.DataFrame
) -> StepWeights:
    with_one, without = fit_each_kind(partial(fit_step, incoming, scores, first), tune)
    return StepWeights(
        weight=with_one[0],
        incoming_weight=with_one[1],
        weight_no_rationale=without[0],
        incoming_weight_no_rationale=without[1],
    )


def fit_step(
    incoming: Rankings, scores: Rankings, first: int, tune: pd.DataFrame
) -> tuple[float, float]:
    """The step's weight and the incoming score's, under which the tune labels are likeliest.

    The step gets zero unless it surely beats the incoming score, at that score's own best weight.
    """
    incoming, scores = incoming.select(tune["id"]), scores.select(tune["id"])
    absent = ~np.isfinite(scores.log_probs)
    gold = scores.gold(tune) & ~absent
    if not (found := gold.any(axis=1)).any():
        return 0.0, 1.0
    old = incoming.log_probs[:, first - 1 : first - 1 + absent.shape[1]]
    features = np.stack([np.where(absent, 0, scores.log_probs), old], axis=-1)[found]
    gold, absent = gold[found], absent[found]

    def fitted(most: float | None) -> Array:
        bounds = [(0, most), (_LEAST_INCOMING, None)]
        return fit_choice(features, gold, _RIDGE, np.array([0, 1]), bounds, absent)

    def raises_map(weights: Array) -> bool:
        after = fuse(incoming, scores, first, *weights.tolist())
        return bool(precisions(after.ranks(tune)).mean() > precisions(incoming.ranks(tune)).mean())

    likelihoods = partial(log_likelihoods, features, gold, absent=absent)
    better = surely_better(fitted(0), fitted(None), likelihoods, raises_map)
    return (0.0, 1.0) if better is None else (float(better[0]), float(better[1]))
