"""Late interaction: how well each word of a misconception is matched somewhere in the query."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from whywrong.backends.tokens import Tokens
from whywrong.data.rankings import Array, top_positions

SHORTLIST = 128
"""Only this many, the best by cosine, are matched: 2 ms a query, against 45 for Eedi's bank."""


@dataclass(frozen=True)
class TokenIndex:
    tokens: Array  # [all labels' tokens, hidden], in float16
    weights: Array  # [all labels' tokens], summing to 1 within a label
    starts: Array  # [bank + 1]

    @classmethod
    def build(cls, ids: list[Tokens], states: Sequence[Tensor]) -> Self:
        return cls(
            torch.cat([normalize(row).half() for row in states]).cpu().numpy(),
            np.concatenate(token_weights(ids)),
            np.cumsum([0, *map(len, ids)]),
        )

    def match(self, query: Tensor, cosines: Array) -> Array:
        """[bank], for one query's unit token vectors. Labels off the shortlist score its lowest."""
        shortlist = top_positions(cosines, SHORTLIST)
        lengths = self.starts[shortlist + 1] - self.starts[shortlist]
        offsets = lengths.cumsum() - lengths
        positions = np.arange(lengths.sum()) + np.repeat(self.starts[shortlist] - offsets, lengths)
        # In torch, whose threads are already running and which converts float16 far faster.
        products = torch.from_numpy(self.tokens[positions]).float() @ query.T
        found = np.add.reduceat(products.amax(dim=1).numpy() * self.weights[positions], offsets)
        scores = np.full(len(cosines), found.min())
        scores[shortlist] = found
        return scores


def token_weights(labels: Sequence[Tokens]) -> list[Array]:
    """A token weighs more the fewer labels have it."""
    frequency = Counter(token for row in labels for token in set(row))
    rarities = [np.log((len(labels) + 1) / np.array([frequency[t] for t in row])) for row in labels]
    return [rarity / rarity.sum() for rarity in rarities]


def all_matches(
    queries: Sequence[Tensor], labels: Sequence[Tensor], weights: Sequence[Array]
) -> Tensor:
    """[queries, labels]: what `TokenIndex.match` gives, from token states and with gradients."""
    products = normalize(torch.cat([*queries])) @ normalize(torch.cat([*labels])).T
    best = [part.max(dim=0).values for part in products.split([len(row) for row in queries])]
    sums = torch.block_diag(*(torch.from_numpy(row)[:, None] for row in weights))
    return torch.stack(best) @ sums.to(products)
