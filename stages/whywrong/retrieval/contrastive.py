"""In-batch contrastive loss."""

import torch
from torch.nn.functional import cross_entropy


class Contrastive(torch.nn.Module):
    """Each query must pick its own label among the batch's distinct labels.

    With one column per distinct label, a label that two queries share is never a negative.
    """

    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = scale

    def forward(
        self,
        queries: torch.Tensor,  # [rows, hidden]
        labels: torch.Tensor,  # [distinct, hidden]
        columns: torch.Tensor,  # [rows], into `labels`
        classes: torch.Tensor,  # [distinct], into the bank
    ) -> torch.Tensor:
        return cross_entropy(self.scale * queries @ labels.T, columns)
