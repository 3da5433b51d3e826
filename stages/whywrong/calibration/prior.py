"""The share of unseen labels, which differs from one set of questions to another."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy.special import logit

from whywrong.corpus.rankings import Array
from whywrong.support.params import Settings

_SPREAD = 0.2  # How far another set's share is expected to lie from the tune split's.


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


def estimate_share(
    tune_share: float, tune: Array, is_unseen: Array, test: Array, groups: tuple[int, int]
) -> float:
    """The share of unseen labels among unlabelled rows, from each row's chance of having one.

    The mean chance rises with the share, at a slope that tune shows. It also varies with the
    constructs drawn, whose numbers are in `groups`, so the estimate leaves tune's share only as far
    as the slope stands out from that noise. Expectation-maximisation has no such brake, and was off
    by 0.4 on real rows.
    """
    if is_unseen.all() or not is_unseen.any():
        return tune_share
    slope = max(tune[is_unseen].mean() - tune[~is_unseen].mean(), 0)
    noise = tune.var() * sum(1 / count for count in groups) + 1e-12
    gain = slope * _SPREAD**2 / ((slope * _SPREAD) ** 2 + noise)
    return float(np.clip(tune_share + gain * (test.mean() - tune.mean()), 0.05, 0.95))
