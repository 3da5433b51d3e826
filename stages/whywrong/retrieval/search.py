"""Turn a retriever's similarities into rankings, a block of rows at a time."""

from typing import Protocol

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import log_softmax

from whywrong.data.rankings import Array, Rankings, stack, top_positions
from whywrong.progress import progress
from whywrong.settings import Settings

_BLOCK_ROWS = 512
_BLOCK_CELLS = 1 << 22  # No more of the rows-by-bank matrix is ever held.
SCALE = 20  # Cosines become logits. The ensemble's weights then refit this scale.


class Search(Settings):
    depth: int = Field(100, ge=64)  # The metrics reach down to recall@64.
    """Misconceptions kept for each wrong answer."""
    mine: bool = True
    """Also rank the training rows, which models that mine negatives need."""


class Retriever(Protocol):
    def similarities(self, rows: pd.DataFrame) -> Array:
        """[rows, bank], on the scale of cosines."""


def search(retriever: Retriever, rows: pd.DataFrame, bank: pd.DataFrame, depth: int) -> Rankings:
    """Probabilities are shared out among the `depth` that are listed."""
    ids, labels = rows["id"].to_numpy(object), bank["id"].to_numpy(object)
    size = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // len(bank)))
    blocks = []
    for at in progress(range(0, len(rows), size), "Searching"):
        scores = retriever.similarities(rows[at : at + size])
        top = np.stack([top_positions(row, depth) for row in scores])
        logits = SCALE * np.take_along_axis(scores, top, axis=1).round(10)
        blocks.append(Rankings(ids[at : at + size], labels[top], log_softmax(logits, axis=1)))
    return stack(blocks) if blocks else Rankings.empty()
