"""Rank an unfamiliar bank by way of the bank that a model was trained on.

A model knows its own misconceptions by their examples, and another bank's only by their wording.
So it first ranks its own, and each of the other bank's gets the probability of those like it.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, vstack
from scipy.special import softmax

from whywrong.data.rankings import Array, Rankings
from whywrong.retrieval.search import SCALE

_SHARPNESS = 3.5  # Logits for each standard deviation, so that any model's range of cosines serves.
_NEAREST = 512  # Own misconceptions that are kept for each of the other bank's.
_BLOCK = 256
_FLOOR = 0.001  # Of an even share. It is what a misconception with no likely relative gets.
_HALF_TRUSTED = 400


def trust(own_size: int) -> float:
    """The share of the score that goes by way of an own bank. A small one leaves most uncovered."""
    return own_size / (own_size + _HALF_TRUSTED)


class TransferRetriever:
    def __init__(
        self,
        rank_own: Callable[[pd.DataFrame], Rankings],
        own_ids: Sequence[str],
        own_vectors: Array,  # [own bank, hidden]
        other_vectors: Array,  # [other bank, hidden]
    ) -> None:
        self._rank_own = rank_own
        self._own = pd.Index(own_ids)
        blocks = np.split(other_vectors, range(_BLOCK, len(other_vectors), _BLOCK))
        self._shares = vstack([_shares(block @ own_vectors.T) for block in blocks]).T.tocsr()

    def similarities(self, rows: pd.DataFrame) -> Array:
        own = self._rank_own(rows)
        chances = np.zeros((len(rows), len(self._own)))
        places = self._own.get_indexer(pd.Index(own.misconceptions.ravel()))
        np.put_along_axis(chances, places.reshape(len(rows), -1), softmax(own.log_probs, axis=1), 1)
        return np.log(chances @ self._shares + _FLOOR / len(self._own)) / SCALE


def _shares(cosines: Array) -> csr_matrix:
    """For each of the other bank's, how its meaning is shared out among the own bank's.

    Each row sums to 1, so a vague description that is a little like everything gains nothing.
    """
    shares = softmax(_SHARPNESS * cosines / (cosines.std(axis=1, keepdims=True) + 1e-9), axis=1)
    least = np.sort(shares, axis=1)[:, -_NEAREST:][:, :1]
    return csr_matrix(shares * (shares >= least))
