"""Fit the calibration on the tune split, for the share of unseen labels that is expected."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator
from scipy.special import logit, softmax

from whywrong.data.cross_validation import Seen, are_seen, has_seen_label
from whywrong.data.queries import by_rationale, has_rationale
from whywrong.data.rankings import Array, Rankings
from whywrong.data.schema import constructs
from whywrong.fusion.calibration import Calibration, Scaling
from whywrong.fusion.likelihood import fit_choice
from whywrong.fusion.rationales import ANSWER, fit_each_kind
from whywrong.settings import Settings

_RIDGE = 2.0  # Towards leaving the scores as they are.
_MARGIN = 0.5  # Standard errors. With none, new rows miss the precision about half the time.
_LEAST_GUESSES = 15  # Neither a claim nor a bias for seen labels rests on fewer rows.
_SPREAD = 0.2  # How far another set's share is expected to lie from the tune split's.


class CalibrationSettings(Settings):
    unseen_share: float | Literal["tune", "test"] | None = "tune"
    """Of labels to come: as on tune, estimated from test, a number, or null for no adjustment."""
    seen_factor: float = Field(1, gt=0)
    """With a null share, multiplies seen labels' probabilities."""
    coverage: float = Field(0.8, gt=0, lt=1)
    """How often a shortlist should hold the label."""

    @field_validator("unseen_share", mode="before")
    @classmethod
    def _share(cls, value: Any) -> Any:
        if value in ("tune", "test", None) or (type(value) is float and 0 < value < 1):
            return value
        raise ValueError(f"should be tune, test, null or a number between 0 and 1, not {value!r}")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.unseen_share is not None and self.seen_factor != 1:
            raise ValueError("unseen_share would undo seen_factor; set it to null")
        return self


def seen_shift(fitted_share: float, wanted_share: float) -> float:
    """By Bayes' rule, what to add to seen labels' logits when the share of unseen ones changes."""
    return float(logit(fitted_share) - logit(wanted_share))


def estimate_share(
    tune_share: float, tune: Array, is_unseen: Array, test: Array, groups: tuple[int, int]
) -> float:
    """The share of unseen labels among unlabelled rows, from each row's chance of having one.

    The mean chance rises with the share, at a slope that tune shows. It also varies with the
    constructs drawn, whose numbers are in `groups`, so the estimate leaves tune's share only as far
    as the slope stands out from that noise. Expectation-maximisation has no such brake, and
    runs far from the truth on a few hundred rows.
    """
    if is_unseen.all() or not is_unseen.any():
        return tune_share
    slope = max(tune[is_unseen].mean() - tune[~is_unseen].mean(), 0)
    noise = tune.var() * sum(1 / count for count in groups) + 1e-12
    gain = slope * _SPREAD**2 / ((slope * _SPREAD) ** 2 + noise)
    return float(np.clip(tune_share + gain * (test.mean() - tune.mean()), 0.05, 0.95))


def fit_calibration(
    settings: CalibrationSettings,
    rankings: Rankings,
    tune: pd.DataFrame,
    test: pd.DataFrame,
    seen: Seen,
) -> Calibration:
    """`test` has no labels. It serves only to estimate its own share of unseen ones."""
    unseen = ~has_seen_label(tune.drop_duplicates(ANSWER), seen)
    tune_share = float(unseen.sum() + 1) / (len(unseen) + 2)

    def fitted(share: float | None) -> Calibration:
        fit = partial(_scaling, settings, rankings, seen, tune_share, share)
        with_one, without = fit_each_kind(fit, tune)
        return Calibration(with_rationale=with_one, without_rationale=without, unseen_share=share)

    if not isinstance(settings.unseen_share, str):
        return fitted(settings.unseen_share)
    calibration = fitted(tune_share)
    if settings.unseen_share == "tune" or test.empty:
        return calibration

    def chances(rows: pd.DataFrame) -> Array:
        found = calibration.apply(rankings, rows, seen)
        known = are_seen(found.misconceptions, rows, seen)
        return softmax(found.log_probs, axis=1).sum(1, where=~known)

    alike = by_rationale(tune)[0 if has_rationale(test).mean() > 0.5 else 1]
    is_unseen = ~has_seen_label(alike, seen)
    groups = len({*constructs(alike)}), len({*constructs(test)})
    return fitted(estimate_share(tune_share, chances(alike), is_unseen, chances(test), groups))


def _scaling(
    settings: CalibrationSettings,
    rankings: Rankings,
    seen: Seen,
    tune_share: float,
    share: float | None,
    rows: pd.DataFrame,
) -> Scaling:
    rankings = rankings.select(rows["id"])
    known = are_seen(rankings.misconceptions, rows, seen)
    gold = rankings.gold(rows)
    factor = np.log(settings.seen_factor)  # On a probability. On a logit it could promote a label.
    features = np.stack([rankings.log_probs + factor * known, known], axis=-1)
    may_reorder = share is not None and len(rows) >= _LEAST_GUESSES
    bounds = [(0.01, None), (None, None) if may_reorder else (0, 0)]
    sharpness, shift = fit_choice(features, gold, _RIDGE, centre=np.array([1, 0]), bounds=bounds)
    share = share or tune_share
    # Each row counts as often as its kind would occur at the wanted share.
    weights = np.where(
        has_seen_label(rows, seen), (1 - share) / (1 - tune_share), share / tune_share
    )
    scaling = Scaling(
        sharpness=float(sharpness),
        seen_shift=float(shift + sharpness * factor + seen_shift(tune_share, share)),
        listed=float((weights @ gold.any(axis=1) + 1) / (weights.sum() + 1)),
        cutoff=0,
    )
    probabilities = np.exp(scaling.log_probs(rankings.log_probs, known))
    firsts = np.arange(len(rows)), probabilities.argmax(axis=1)
    guesses = _surest_guesses(probabilities[firsts], gold[firsts])
    scaling = scaling.model_copy(
        update={"ceiling": _ceiling(*guesses[1:]), "precisions": _precisions(*guesses)}
    )
    probabilities = np.exp(scaling.log_probs(rankings.log_probs, known))
    # A conformal cutoff: the zero stands for a new row, whose label may be the least likely.
    chances = [0, *(probabilities * gold).sum(axis=1)]
    cutoff = np.quantile(
        chances, 1 - settings.coverage, weights=[1, *weights], method="inverted_cdf"
    )
    return scaling.model_copy(update={"cutoff": float(cutoff)})


def _surest_guesses(chances: Array, right: Array) -> tuple[Array, Array, Array]:
    """The first guesses' probabilities, rising, with how many reach each and how many are right."""
    order = np.argsort(chances, kind="stable")
    least, starts = np.unique(chances[order], return_index=True)
    return least, len(order) - starts, right[order][::-1].cumsum()[::-1][starts]


def _ceiling(counts: Array, hits: Array) -> float:
    """The best that the surest guesses did, by Laplace's rule of (right + 1) / (all + 2)."""
    enough = counts >= min(_LEAST_GUESSES, counts[0])
    return float(((hits + 1) / (counts + 2))[enough].max())


def _precisions(least: Array, counts: Array, hits: Array) -> list[list[float]]:
    """From each first guess up, the share that is right, less a margin for its few rows.

    One more wrong guess stands for a new row, and a handful of guesses promise nothing.
    """
    shares = hits / (counts + 1)
    shares = (shares - _MARGIN * np.sqrt(shares * (1 - shares) / counts)).round(4)
    rising = shares > np.maximum.accumulate([0, *shares[:-1]])
    return np.stack([least, shares], axis=1)[rising & (counts >= _LEAST_GUESSES)].tolist()
