"""Late interaction: how well each word of a misconception is matched somewhere in the query."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from whywrong.corpus.rankings import Array
from whywrong.engines.batching import Tokens

SHORTLIST = 128
"""Only this many, the best by cosine, are matched: 2 ms a query, against 45 for Eedi's bank."""


@dataclass(frozen=True)
class TokenIndex:
    tokens: Array  # [all labels' tokens, hidden], in float16
    weights: Array  # [all labels' tokens], summing to 1 within a label
    starts: Array  # [bank + 1]

    @classmethod
    def build(cls, ids: list[Tokens], vectors: list[Array]) -> Self:
        """A token weighs more the fewer labels have it."""
        frequency = Counter(token for row in ids for token in set(row))
        rarities = [np.log((len(ids) + 1) / np.array([frequency[t] for t in row])) for row in ids]
        return cls(
            np.concatenate(vectors).astype(np.float16),
            np.concatenate([rarity / rarity.sum() for rarity in rarities]),
            np.cumsum([0, *map(len, ids)]),
        )

    def match(self, query: Array, cosines: Array) -> Array:
        """[bank], for one query's token vectors. Labels off the shortlist take its lowest score."""
        shortlist = np.argsort(-cosines, kind="stable")[:SHORTLIST]
        spans = [np.arange(self.starts[label], self.starts[label + 1]) for label in shortlist]
        positions = np.concatenate(spans)
        # In torch, whose threads are already running and which converts float16 far faster.
        products = torch.from_numpy(self.tokens[positions]).float() @ torch.from_numpy(query).T
        best = products.amax(dim=1).numpy() * self.weights[positions]
        owners = np.repeat(np.arange(len(spans)), list(map(len, spans)))
        found = np.bincount(owners, best, len(spans))
        scores = np.full(len(cosines), found.min())
        scores[shortlist] = found
        return scores
