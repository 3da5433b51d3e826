"""All that was found for some wrong answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whywrong.data.rankings import Array, Rankings
from whywrong.fusion.calibration import Calibration

FAILED = "The language model gave no usable reply, so this ranking lacks some or all of its work."


@dataclass(frozen=True)
class Remark:
    """What a strong model had to say about one wrong answer."""

    account: str = ""
    """What the pupil did, in one line."""
    proposal: str = ""
    """A name for a misconception that the bank lacks."""
    failed: bool = False
    """Whether any of its passes gave no usable reply."""
    answered: bool = False
    """Whether any did."""


@dataclass(frozen=True)
class Learned:
    """What confirmed labels had to say about each row."""

    confirmed: Array
    """Whether it has a verdict. That label is then its first guess, with all the probability."""
    conflicts: list[str]
    """Its verdicts, if they disagree."""
    before: Array
    """The probability that its first guess had without the labels."""


@dataclass(frozen=True)
class Tags:
    rankings: Rankings
    calibration: Calibration | None = None
    """None when the probabilities were never checked against labels."""
    remarks: list[Remark] | None = None
    """One for each row, if a strong model was asked."""
    learned: Learned | None = None

    @property
    def confirmed(self) -> Array:
        count = len(self.rankings.distractors)
        return self.learned.confirmed if self.learned else np.zeros(count, bool)

    def sure(self, rows: pd.DataFrame, precision: float) -> Array:
        """The rows whose first guesses, taken together, should be right this often.

        No threshold was fitted to what similar labels add, so they alone make no row sure.
        """
        least = self.calibration.thresholds(rows, precision) if self.calibration else precision
        chances = np.exp(self.rankings.select(rows["id"]).log_probs[:, 0])
        if self.learned:
            chances = np.minimum(chances, self.learned.before)
        sure = chances >= np.subtract(least, 1e-9)
        if self.remarks:
            sure &= [not (remark.failed or remark.proposal) for remark in self.remarks]
        return sure

    def shortlist_sizes(self, rows: pd.DataFrame) -> Array | None:
        if not self.calibration:
            return None
        return np.where(self.confirmed, 1, self.calibration.shortlist_sizes(self.rankings, rows))

    def leaders(self, row: int, top: int) -> list[tuple[str, float]]:
        """A row's best ids and their probabilities. A confirmed row has only its label."""
        shown = slice(1 if self.learned and self.learned.confirmed[row] else top)
        chances = np.exp(self.rankings.log_probs[row, shown]).tolist()
        return list(zip(self.rankings.misconceptions[row, shown], chances, strict=True))
