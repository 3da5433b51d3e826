"""Experiments side by side, as Markdown, with how sure each difference is."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from whywrong.data.metrics import precisions
from whywrong.data.rankings import Array
from whywrong.errors import InputError
from whywrong.evaluation.tables import markdown_table

_DRAWS = 4000


def paired_interval(differences: Array, groups: Array) -> tuple[float, float]:
    """The 95% interval of the rows' mean difference, resampling whole groups.

    A construct's rows are right or wrong together, so resampling rows would be too sure.

    >>> paired_interval(np.array([0.5, 0.5, 0.5]), np.array(["a", "a", "b"]))
    (0.5, 0.5)
    """
    codes, distinct = pd.factorize(groups)
    sums, sizes = np.bincount(codes, differences), np.bincount(codes)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(distinct), size=len(distinct)) for _ in range(_DRAWS))
    low, high = np.quantile([sums[at].sum() / sizes[at].sum() for at in draws], [0.025, 0.975])
    return float(low), float(high)


class Result(NamedTuple):
    ranks: pd.DataFrame
    """metrics/ranks.csv of each fold."""
    seconds: float
    against: str


def leaderboard(results: Mapping[str, Result]) -> str:
    titles = [
        "Experiment",
        "MAP@25",
        "Seen",
        "Unseen",
        "Minutes",
        "Against",
        "Difference",
        "95% interval",
    ]
    lines = [titles]
    for name, (ranks, seconds, against) in results.items():
        scores = pd.Series(precisions(ranks["rank"].to_numpy()))
        seen = ranks["seen"].to_numpy()
        means = (group.mean() for group in (scores, scores[seen], scores[~seen]))
        cells = [name, *("" if pd.isna(m) else f"{m:.3f}" for m in means), f"{seconds / 60:.1f}"]
        comparison = _compare(name, ranks, results[against].ranks) if against else ["", ""]
        lines.append([*cells, against, *comparison])
    return markdown_table(lines)


def _compare(name: str, ranks: pd.DataFrame, others: pd.DataFrame) -> list[str]:
    if list(ranks["row"]) != list(others["row"]):
        raise InputError(f"{name} was scored on other rows, so it cannot be paired")
    gains = precisions(ranks["rank"].to_numpy()) - precisions(others["rank"].to_numpy())
    low, high = paired_interval(gains, ranks["construct"].to_numpy())
    return [f"{gains.mean():+.3f}", f"{low:+.3f} to {high:+.3f}"]
