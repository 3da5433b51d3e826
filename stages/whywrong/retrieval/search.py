"""Turn a retriever's similarities into rankings, a block of rows at a time."""

from typing import Protocol

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import log_softmax

from whywrong.corpus.rankings import Array, Rankings, best_first
from whywrong.support.params import Settings
from whywrong.support.progress import progress

_BLOCK_ROWS = 512
_SCALE = 20  # Cosines become logits. The ensemble's weights then refit this scale.


class Search(Settings):
    depth: int = Field(ge=64)  # The metrics reach down to recall@64.


class Retriever(Protocol):
    def similarities(self, rows: pd.DataFrame) -> Array:
        """[rows, bank], on the scale of cosines."""


def search(retriever: Retriever, rows: pd.DataFrame, bank: pd.DataFrame, depth: int) -> Rankings:
    ids, labels = rows["id"].to_numpy(object), bank["id"].to_numpy(object)
    depth = min(depth, len(bank))
    found, log_probs = [], []
    for at in progress(range(0, len(rows), _BLOCK_ROWS), "Searching"):
        scores = log_softmax(_SCALE * retriever.similarities(rows[at : at + _BLOCK_ROWS]), axis=1)
        # Rounding makes exact ties of twins, which a matrix product may leave a last bit apart.
        scores = scores.round(9)
        top = _top_positions(scores, depth)
        block = best_first(ids, labels[top], np.take_along_axis(scores, top, axis=1), depth)
        found.append(block.misconceptions)
        log_probs.append(block.log_probs)
    return Rankings(ids, np.concatenate(found), np.concatenate(log_probs))


def _top_positions(scores: Array, depth: int) -> Array:
    """Each row's best columns, in the bank's order and without a full sort. Earlier ties win."""
    bar = np.partition(scores, -depth, axis=1)[:, -depth, None]
    above, level = scores > bar, scores == bar
    room = depth - above.sum(axis=1, keepdims=True)
    return np.nonzero(above | (level & (level.cumsum(axis=1) <= room)))[1].reshape(-1, depth)
