"""Whether probabilities and shortlists keep their word."""

import numpy as np
import pandas as pd

from whywrong.corpus.rankings import Array, Rankings

_BINS = 10


def reliability(rankings: Rankings, labelled: pd.DataFrame) -> pd.DataFrame:
    """First guesses in tenths of probability: their mean, the share right, and their number."""
    chances = np.exp(rankings.select(labelled["id"]).log_probs[:, 0])
    guesses = pd.DataFrame({"probability": chances, "right": rankings.ranks(labelled) == 1})
    bins = guesses.groupby(np.minimum(chances * _BINS, _BINS - 1).astype(int))
    return bins.mean().assign(rows=bins.size()).reset_index(drop=True)


def trust(rankings: Rankings, labelled: pd.DataFrame, shortlist_sizes: Array) -> dict[str, float]:
    bins = reliability(rankings, labelled)
    values = {
        "calibration_error": np.average(
            abs(bins["probability"] - bins["right"]), weights=bins["rows"]
        ),
        "coverage": np.mean(rankings.ranks(labelled) <= shortlist_sizes),
        "shortlist": np.mean(shortlist_sizes),
    }
    return {name: round(float(value), 4) for name, value in values.items()}
