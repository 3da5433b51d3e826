"""MAP@25 and recall. Each wrong answer has one label, so its average precision is 1 / rank."""

import numpy as np
import pandas as pd

from whywrong.data.cross_validation import Seen, has_seen_label
from whywrong.data.rankings import Array, Rankings
from whywrong.data.sampling import stable_hash
from whywrong.data.schema import constructs

RECALL_AT = (1, 5, 25, 32, 64)
HEADLINES = ("map25", "map25_seen", "map25_unseen", "recall25")
FIRST_GUESSES = (
    *(f"top{k}{ending}" for k in (1, 3) for ending in ("", "_low", "_high")),
    "same_first_guess",
)
UNTRAINED = tuple(f"untrained_{name}" for name in ("map25", *FIRST_GUESSES))
GROUPS = {"all": "", "seen": "_seen", "unseen": "_unseen"}
"""Each group of rows, and the ending of its metrics' names."""


def precisions(ranks: Array) -> Array:
    """Each row's share of MAP@25.

    >>> precisions(np.array([1, 4, 25, 26, np.inf])).tolist()
    [1.0, 0.25, 0.04, 0.0, 0.0]
    """
    return np.where(ranks <= 25, 1 / ranks, 0.0)


def measure(rankings: Rankings, labelled: pd.DataFrame, seen: Seen) -> dict[str, float | None]:
    """Every metric for all, seen and unseen labels. That of an empty group is None."""
    ranks = rankings.ranks(labelled)
    is_seen = has_seen_label(labelled, seen)
    values = {"map25": precisions(ranks)} | {f"recall{k}": ranks <= k for k in RECALL_AT}
    masks = dict(zip(GROUPS.values(), (is_seen | True, is_seen, ~is_seen), strict=True))
    return {
        name + ending: round(float(value[mask].mean()), 4) if mask.any() else None
        for ending, mask in masks.items()
        for name, value in values.items()
    }


def wilson_interval(hits: Array) -> tuple[float, float]:
    """The 95% interval of the share that is true.

    >>> [round(bound, 3) for bound in wilson_interval(np.arange(10) < 8)]
    [0.49, 0.943]
    """
    share, pull = hits.mean(), 1.96**2 / len(hits)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + np.array([-margin, margin])) / (1 + pull)).clip(0, 1)
    return float(low), float(high)


def first_guesses(rankings: Rankings, labelled: pd.DataFrame) -> dict[str, float | None]:
    """How often the label is first or in the first three, and how often answers are not told apart.

    `same_first_guess` is over the pairs of one question's wrong answers whose labels differ. It is
    None if there is no such pair.
    """
    ranks = rankings.ranks(labelled)
    values = [x for hits in (ranks <= 1, ranks <= 3) for x in (hits.mean(), *wilson_interval(hits))]
    guesses = rankings.select(labelled["id"]).misconceptions[:, 0]
    rows = labelled[["question_id", "label"]].assign(guess=guesses)
    pairs = rows.merge(rows, on="question_id").query("label_x < label_y")
    values.append((pairs["guess_x"] == pairs["guess_y"]).mean())
    return {
        name: None if np.isnan(value) else round(float(value), 4)
        for name, value in zip(FIRST_GUESSES, values, strict=True)
    }


def untrained_scores(rankings: Rankings | None, labelled: pd.DataFrame) -> dict[str, float | None]:
    """The untrained model's metrics, which are None if there is no such model."""
    found = {}
    if rankings is not None:
        found = measure(rankings, labelled, set()) | first_guesses(rankings, labelled)
    return {name: found.get(name.removeprefix("untrained_")) for name in UNTRAINED}


def compare(before: Rankings, after: Rankings, labelled: pd.DataFrame) -> dict[str, float]:
    firsts = [each.select(labelled["id"]).misconceptions[:, 0] for each in (before, after)]
    values = {
        "map25_before": precisions(before.ranks(labelled)),
        "map25": precisions(after.ranks(labelled)),
        "top1_agreement": firsts[0] == firsts[1],
    }
    means = {name: round(float(value.mean()), 4) for name, value in values.items()}
    return means | {"rows": len(labelled)}


def row_ranks(rankings: Rankings, labelled: pd.DataFrame, seen: Seen) -> pd.DataFrame:
    """What pairs two experiments row by row. It goes into git, so ids and names are hashed."""
    columns = {
        "row": [stable_hash(key) % 10**12 for key in labelled["id"]],
        "construct": [stable_hash(key) % 10**12 for key in constructs(labelled)],
        "seen": has_seen_label(labelled, seen),
        "rank": rankings.ranks(labelled),
    }
    return pd.DataFrame(columns)
