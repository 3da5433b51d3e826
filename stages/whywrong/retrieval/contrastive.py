"""Contrastive loss over a batch's distinct labels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from whywrong.retrieval.pairs import Pair
from whywrong.training.distilling import distilled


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
