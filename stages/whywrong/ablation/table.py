"""The leaderboard, as Markdown."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from whywrong.evaluation.intervals import paired_interval
from whywrong.evaluation.metrics import precisions
from whywrong.support.errors import InputError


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
    lines = [titles, ["---"] * len(titles)]
    for name, (ranks, seconds, against) in results.items():
        scores = pd.Series(precisions(ranks["rank"].to_numpy()))
        seen = ranks["seen"].to_numpy()
        means = (group.mean() for group in (scores, scores[seen], scores[~seen]))
        cells = [name, *("" if pd.isna(m) else f"{m:.3f}" for m in means), f"{seconds / 60:.1f}"]
        comparison = _compare(name, ranks, results[against].ranks) if against else ["", ""]
        lines.append([*cells, against, *comparison])
    return "".join("| " + " | ".join(cells) + " |\n" for cells in lines)


def _compare(name: str, ranks: pd.DataFrame, others: pd.DataFrame) -> list[str]:
    if list(ranks["row"]) != list(others["row"]):
        raise InputError(f"{name} was scored on other rows, so it cannot be paired")
    gains = precisions(ranks["rank"].to_numpy()) - precisions(others["rank"].to_numpy())
    low, high = paired_interval(gains, ranks["construct"].to_numpy())
    return [f"{gains.mean():+.3f}", f"{low:+.3f} to {high:+.3f}"]
