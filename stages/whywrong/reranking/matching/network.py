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
    which no sum of cosines can express. It has about a thousand weights, and none is a label's own.
    """

    def __init__(self, settings: Matching) -> None:
        super().__init__()
        self.vote = _two_layers(len(settings.aspects) + 1, settings.hidden, settings.heads)
        self.weigh = _two_layers(
            settings.heads + 2 + len(settings.name_aspects), settings.hidden, 1
        )

    def forward(self, batch: Sequence[Evidence]) -> Tensor:
        """The logits of all the batch's candidates, one list after another."""
        starts = np.cumsum([0, *(len(each.names) for each in batch)])
        shifted = [e._replace(owners=e.owners + at) for e, at in zip(batch, starts, strict=False)]
        cosines, real, owners, names = (
            torch.from_numpy(np.concatenate(parts)) for parts in zip(*shifted, strict=True)
        )
        real = real[:, None].float()
        votes = self.vote(torch.cat([_scaled(cosines), real], dim=1)).clamp(max=_MOST).exp()
        cast = torch.cat([votes, real, 1 - real], dim=1)  # [examples, heads + 2]
        sums = cast.new_zeros(len(names), cast.shape[1]).index_add(0, owners, cast)
        votes, counts = (sums[:, :-2] + _NO_EXAMPLE).log(), sums[:, -2:].log1p()
        return self.weigh(torch.cat([votes, counts, _scaled(names)], dim=1))[:, 0] + votes[:, 0]


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _scaled(cosines: Tensor) -> Tensor:
    return (cosines.sqrt() - _TYPICAL) / _SPREAD
