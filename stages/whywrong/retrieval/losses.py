"""A dense retriever's losses: contrastive over a batch's distinct labels, or ArcFace."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from whywrong.retrieval.pairs import Pair
from whywrong.training.distillation import distilled


def contrastive_loss(
    logits: Tensor, batch: Sequence[Pair], labels: list[int], distillation: float
) -> Tensor:
    """Each query must pick its own label among the columns of `logits`, [batch, labels].

    With one column per distinct label, a label that two queries share is never a negative. A
    query's own negatives are columns for the others too.
    """
    column = {label: at for at, label in enumerate(labels)}
    targets = torch.tensor([column[pair.label] for pair in batch], device=logits.device)
    hard = cross_entropy(logits, targets, reduction="none")
    if not distillation:
        return hard.mean()
    losses = []
    for loss, row, pair in zip(hard, logits, batch, strict=True):
        own = row[[column[label] for label in (pair.label, *pair.negatives)]]
        losses.append(distilled(loss, own, pair.taught, distillation, pair.real))
    return torch.stack(losses).mean()


class ArcFace(torch.nn.Module):
    """Queries and label texts are both classified, which draws them together.

    The centres serve in training only. They start at the label texts' embeddings, so the first
    steps do not pull a pretrained model towards random points. Give them without their mean:
    an untuned model's embeddings all point one way, so the centres would start nearly equal.
    """

    def __init__(self, centres: torch.Tensor, scale: float, margin: float) -> None:
        super().__init__()
        self.centres = torch.nn.Parameter(centres)  # [bank, hidden]
        self.scale = scale
        self.margin = margin

    def forward(
        self,
        queries: torch.Tensor,  # [rows, hidden]
        query_classes: torch.Tensor,  # [rows], into the bank
        labels: torch.Tensor,  # [distinct, hidden]
        label_classes: torch.Tensor,  # [distinct]
    ) -> torch.Tensor:
        return (self._classify(queries, query_classes) + self._classify(labels, label_classes)) / 2

    def _classify(self, vectors: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
        cosines = vectors @ normalize(self.centres, dim=-1).T
        angles = cosines.clamp(-1 + 1e-6, 1 - 1e-6).acos() + self.margin
        # Past pi the cosine would rise again and reward a worse angle.
        harder = torch.where(angles < math.pi, angles.cos(), cosines - 1 + math.cos(self.margin))
        own = one_hot(classes, len(self.centres)).bool()
        return cross_entropy(self.scale * torch.where(own, harder, cosines), classes)
