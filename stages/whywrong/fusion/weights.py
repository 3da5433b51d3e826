"""Fuse a step's scores with the incoming ones, at a weight fitted on tune."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp

from whywrong.data.metrics import precisions
from whywrong.data.rankings import Array, Rankings

Weight = float | Literal["replace"]

_TRIALS = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.5, 5.0, 20.0)


def fuse(incoming: Rankings, scores: Rankings, first: int, weight: Weight) -> Rankings:
    """Apply the scores of the window that starts at rank `first`. Other ranks keep their order.

    The window's probability is shared out anew, within the bounds that its neighbours set, so
    that probabilities never rise down a ranking. Candidates with no score follow those with one.
    """
    scores = scores.select(incoming.distractors)
    span = slice(first - 1, first - 1 + scores.log_probs.shape[1])
    if not np.array_equal(scores.misconceptions, incoming.misconceptions[:, span]):
        raise ValueError("these scores belong to another ranking")
    if weight == 0 or not scores.log_probs.size:
        return incoming
    old = incoming.log_probs[:, span]
    logits = scores.log_probs if weight == "replace" else old + weight * scores.log_probs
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


def fit_weight(incoming: Rankings, scores: Rankings, first: int, tune: pd.DataFrame) -> float:
    """The weight with the surest gain in the tune labels' log-probability, or zero if none has one.

    A gain counts for what is left of it after two standard errors: the best of ten trials would
    otherwise often beat zero by luck. MAP@25 is too noisy on a few hundred rows to pass that test
    for a real gain of 0.02, so it only has a veto.
    """
    incoming = incoming.select(tune["id"])

    def merits(rankings: Rankings) -> Array:
        gold = rankings.gold(tune)
        return np.stack([precisions(rankings.ranks(tune)), rankings.log_probs.sum(1, where=gold)])

    before, best, surest = merits(incoming), 0.0, 0.0
    for weight in _TRIALS:
        precision, likelihood = merits(fuse(incoming, scores, first, weight)) - before
        sure = likelihood.mean() - 2 * likelihood.std() / np.sqrt(len(likelihood))
        if sure > surest and precision.mean() > 0:
            best, surest = weight, sure
    return best
