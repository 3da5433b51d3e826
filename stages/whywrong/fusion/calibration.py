"""What calibration stores with a model, and how it applies to one row at a time."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from whywrong.data.cross_validation import Seen, are_seen
from whywrong.data.queries import has_rationale
from whywrong.data.rankings import Array, Rankings, best_first
from whywrong.settings import Settings

PRECISION = 0.9
"""By default, this share of the first guesses that need no review should be right."""


class Scaling(Settings):
    sharpness: float
    seen_shift: float
    listed: float
    """The chance that the label is among the ranked ones at all."""
    cutoff: float
    """The least probability on a shortlist."""
    precisions: list[list[float]] | None = None
    """Pairs of a probability and how often first guesses from there up are right, both rising."""
    ceiling: float = 1
    """The highest probability that the tune rows support."""

    def threshold(self, precision: float) -> float:
        """The least probability from which first guesses reach this precision, if any does."""
        if self.precisions is None:
            return precision
        return next((least for least, right in self.precisions if right >= precision), np.inf)

    def log_probs(self, incoming: Array, seen: Array) -> Array:
        logits = self.sharpness * incoming + self.seen_shift * seen
        return self._capped(log_softmax(logits, axis=1) + np.log(self.listed))

    def _capped(self, log_probs: Array) -> Array:
        """A row above the ceiling is mixed with an even spread, which keeps its order."""
        chances, even = np.exp(log_probs), self.listed / log_probs.shape[1]
        most = chances.max(axis=1, keepdims=True)
        kept = ((self.ceiling - even) / np.maximum(most - even, 1e-12)).clip(0.01, 1)
        mixed = kept * chances + (1 - kept) * even
        return np.log(mixed, out=log_probs.copy(), where=most > self.ceiling)


class Calibration(Settings):
    """A model is surer of a row with a rationale, so each kind of row has its own scaling."""

    with_rationale: Scaling
    without_rationale: Scaling
    unseen_share: float | None

    def apply(self, rankings: Rankings, rows: pd.DataFrame, seen: Seen) -> Rankings:
        rankings = rankings.select(rows["id"])
        known = are_seen(rankings.misconceptions, rows, seen)
        log_probs = np.where(
            has_rationale(rows)[:, None],
            self.with_rationale.log_probs(rankings.log_probs, known),
            self.without_rationale.log_probs(rankings.log_probs, known),
        )
        return best_first(rankings.distractors, rankings.misconceptions, log_probs, known.shape[1])

    def unproven(self) -> Self:
        """For a bank that it was not fitted on: the scores stay, and no first guess is accepted."""
        neutral: dict[str, object] = {"sharpness": 1, "seen_shift": 0, "precisions": []}
        kinds = "with_rationale", "without_rationale"
        return self.model_copy(
            update={kind: getattr(self, kind).model_copy(update=neutral) for kind in kinds}
        )

    def thresholds(self, rows: pd.DataFrame, precision: float) -> Array:
        scalings = self.with_rationale, self.without_rationale
        return np.where(has_rationale(rows), *(each.threshold(precision) for each in scalings))

    def shortlist_sizes(self, calibrated: Rankings, rows: pd.DataFrame) -> Array:
        cutoffs = np.where(
            has_rationale(rows), self.with_rationale.cutoff, self.without_rationale.cutoff
        )
        chances = np.exp(calibrated.select(rows["id"]).log_probs)
        return np.maximum((chances >= cutoffs[:, None]).sum(axis=1), 1)
