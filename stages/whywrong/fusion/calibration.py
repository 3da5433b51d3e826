"""What calibration stores with a model, and how it applies to one row at a time."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from whywrong.data.queries import has_rationale
from whywrong.data.rankings import Array, Rankings, among, best_first
from whywrong.settings import Settings


class Scaling(Settings):
    sharpness: float
    seen_shift: float
    listed: float
    """The chance that the label is among the ranked ones at all."""
    cutoff: float
    """The least probability on a shortlist."""

    def log_probs(self, incoming: Array, seen: Array) -> Array:
        logits = self.sharpness * incoming + self.seen_shift * seen
        return log_softmax(logits, axis=1) + np.log(self.listed)


class Calibration(Settings):
    """A model is surer of a row with a rationale, so each kind of row has its own scaling."""

    with_rationale: Scaling
    without_rationale: Scaling
    unseen_share: float | None

    def apply(self, rankings: Rankings, rows: pd.DataFrame, seen: Collection[str]) -> Rankings:
        rankings = rankings.select(rows["id"])
        known = among(rankings.misconceptions, seen)
        log_probs = np.where(
            has_rationale(rows)[:, None],
            self.with_rationale.log_probs(rankings.log_probs, known),
            self.without_rationale.log_probs(rankings.log_probs, known),
        )
        return best_first(rankings.distractors, rankings.misconceptions, log_probs, known.shape[1])

    def shortlist_sizes(self, calibrated: Rankings, rows: pd.DataFrame) -> Array:
        cutoffs = np.where(
            has_rationale(rows), self.with_rationale.cutoff, self.without_rationale.cutoff
        )
        chances = np.exp(calibrated.select(rows["id"]).log_probs)
        return np.maximum((chances >= cutoffs[:, None]).sum(axis=1), 1)
