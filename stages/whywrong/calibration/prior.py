"""The share of unseen labels, which differs from one set of questions to another."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy.special import expit, logit

from whywrong.corpus.rankings import Array
from whywrong.support.params import Settings

_PRIOR_ROWS = 20  # An estimate counts the tune split's share as this many further rows.


class CalibrationSettings(Settings):
    unseen_share: float | Literal["tune", "test"] | None
    seen_factor: float = Field(gt=0)
    coverage: float = Field(gt=0, lt=1)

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


def estimate_share(unseen_chances: Array, fitted_share: float) -> float:
    """The share of unseen labels among unlabelled rows, by expectation-maximisation.

    `unseen_chances` are calibrated for rows of which `fitted_share` were unseen.
    """
    odds, share = logit(unseen_chances), fitted_share
    for _ in range(200):
        expected = np.sum(expit(odds - seen_shift(fitted_share, share)))
        share = (expected + _PRIOR_ROWS * fitted_share) / (len(odds) + _PRIOR_ROWS)
    return float(share)
