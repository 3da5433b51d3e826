"""A matching network: it learns how alike two wrong answers must be to share a misconception."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from whywrong.reranking.matching.index import Evidence
from whywrong.reranking.matching.settings import Matching

_NO_EXAMPLE = 0.05  # Every candidate has this much, so one without examples has a finite score.
_MOST = 30  # A similarity's logit, at most, so that its exponential is finite.
_TYPICAL, _SPREAD = 0.15, 0.2  # Of a cosine's square root. They bring the inputs near unit scale.


class MatchingNetwork(nn.Module):
    """Each example casts a learned vote for its misconception, which its name's cosines then join.

    A vote can need several aspects at once, such as the same topic and the same kind of error,
    which no sum of cosines can express. Each aspect's best and mean cosine count too, for when one
    example shares the topic and another the error. None of its 2,000 weights is a label's own.
    """

    def __init__(self, settings: Matching) -> None:
        super().__init__()
        aspects, hidden = len(settings.aspects), settings.hidden
        self.vote = _two_layers(aspects + 1, hidden, settings.heads)
        features = settings.heads + 2 + 2 * aspects + len(settings.name_aspects)
        self.weigh = _two_layers(features, hidden, 1)

    def forward(self, batch: Sequence[Evidence]) -> Tensor:
        """The logits of all the batch's candidates, one list after another."""
        starts = np.cumsum([0, *(len(each.names) for each in batch)])
        shifted = [e._replace(owners=e.owners + at) for e, at in zip(batch, starts, strict=False)]
        cosines, real, owners, names = (
            torch.from_numpy(np.concatenate(parts)) for parts in zip(*shifted, strict=True)
        )
        cosines, real = _scaled(cosines), real[:, None].float()

        def pooled(values: Tensor, how: str) -> Tensor:
            """From [examples, n] to [candidates, n]. A candidate with no examples has zeros."""
            places = owners[:, None].expand_as(values)
            empty = values.new_zeros(len(names), values.shape[1])
            return empty.scatter_reduce(0, places, values, how, include_self=False)

        cast = self.vote(torch.cat([cosines, real], dim=1)).clamp(max=_MOST).exp()
        votes = (pooled(cast, "sum") + _NO_EXAMPLE).log()
        counts = pooled(torch.cat([real, 1 - real], dim=1), "sum").log1p()
        features = [votes, counts, pooled(cosines, "amax"), pooled(cosines, "mean"), _scaled(names)]
        return self.weigh(torch.cat(features, dim=1))[:, 0] + votes[:, 0]


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _scaled(cosines: Tensor) -> Tensor:
    return (cosines.sqrt() - _TYPICAL) / _SPREAD
