"""Turn a retriever's similarities into rankings, a block of rows at a time."""

from typing import Protocol

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import log_softmax

from whywrong.corpus.rankings import Array, Rankings, best_first
from whywrong.support.params import Settings

_BLOCK_CELLS = 1 << 23
_SCALE = 20  # Cosines become logits. The ensemble's weights then refit this scale.


class Search(Settings):
    depth: int = Field(ge=64)  # The metrics reach down to recall@64.


class Retriever(Protocol):
    def encode(self, rows: pd.DataFrame) -> Array:
        """One vector per row."""

    def similarities(self, vectors: Array) -> Array:
        """Cosines, [rows, bank]."""


def search(retriever: Retriever, rows: pd.DataFrame, bank: pd.DataFrame, depth: int) -> Rankings:
    ids, labels = rows["id"].to_numpy(object), bank["id"].to_numpy(object)
    vectors = retriever.encode(rows)
    depth, step = min(depth, len(bank)), max(1, _BLOCK_CELLS // len(bank))
    found, log_probs = [], []
    for at in range(0, len(rows), step):
        scores = log_softmax(_SCALE * retriever.similarities(vectors[at : at + step]), axis=1)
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
