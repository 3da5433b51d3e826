"""Fit the calibration on the tune split."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from whywrong.calibration.choice import fit_choice
from whywrong.calibration.prior import CalibrationSettings, estimate_share, seen_shift
from whywrong.calibration.scaling import Calibration, Scaling
from whywrong.corpus.queries import by_rationale, has_rationale
from whywrong.corpus.rankings import Array, Rankings, among
from whywrong.corpus.schema import constructs

_RIDGE = 2.0  # Towards leaving the scores as they are.


def fit_calibration(
    settings: CalibrationSettings,
    rankings: Rankings,
    tune: pd.DataFrame,
    test: pd.DataFrame,
    seen: Collection[str],
) -> Calibration:
    """`test` has no labels. It serves only to estimate its own share of unseen ones."""
    unseen = ~tune.drop_duplicates(["question_id", "option"])["label"].isin(seen)
    tune_share = float(unseen.sum() + 1) / (len(unseen) + 2)

    def fitted(share: float | None) -> Calibration:
        fit = partial(_scaling, settings, rankings, seen, tune_share, share)
        with_one, without = map(fit, by_rationale(tune))
        return Calibration(with_rationale=with_one, without_rationale=without, unseen_share=share)

    if not isinstance(settings.unseen_share, str):
        return fitted(settings.unseen_share)
    calibration = fitted(tune_share)
    if settings.unseen_share == "tune" or test.empty:
        return calibration

    def chances(rows: pd.DataFrame) -> Array:
        found = calibration.apply(rankings, rows, seen)
        return softmax(found.log_probs, axis=1).sum(1, where=~among(found.misconceptions, seen))

    alike = by_rationale(tune)[0 if has_rationale(test).mean() > 0.5 else 1]
    is_unseen = ~alike["label"].isin(seen).to_numpy()
    groups = len({*constructs(alike)}), len({*constructs(test)})
    return fitted(estimate_share(tune_share, chances(alike), is_unseen, chances(test), groups))


def _scaling(
    settings: CalibrationSettings,
    rankings: Rankings,
    seen: Collection[str],
    tune_share: float,
    share: float | None,
    rows: pd.DataFrame,
) -> Scaling:
    rankings = rankings.select(rows["id"])
    known = among(rankings.misconceptions, seen)
    gold = rankings.misconceptions == rows[["label"]].to_numpy(object)
    factor = np.log(settings.seen_factor)  # On a probability. On a logit it could promote a label.
    features = np.stack([rankings.log_probs + factor * known, known], axis=-1)
    bounds = [(0.01, None), (0, 0) if share is None else (None, None)]
    sharpness, shift = fit_choice(features, gold, _RIDGE, centre=np.array([1, 0]), bounds=bounds)
    share = share or tune_share
    # Each row counts as often as its kind would occur at the wanted share.
    weights = np.where(rows["label"].isin(seen), (1 - share) / (1 - tune_share), share / tune_share)
    scaling = Scaling(
        sharpness=float(sharpness),
        seen_shift=float(shift + sharpness * factor + seen_shift(tune_share, share)),
        listed=float((weights @ gold.any(axis=1) + 1) / (weights.sum() + 1)),
        cutoff=0,
    )
    # A conformal cutoff: the zero stands for a new row, whose label may be the least likely.
    chances = [0, *(np.exp(scaling.log_probs(rankings.log_probs, known)) * gold).sum(axis=1)]
    cutoff = np.quantile(
        chances, 1 - settings.coverage, weights=[1, *weights], method="inverted_cdf"
    )
    return scaling.model_copy(update={"cutoff": float(cutoff)})
