"""The loss of a student that also follows its teachers."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import cross_entropy


def distilled(
    hard: Tensor, logits: Tensor, taught: Sequence[float], share: float, real: bool
) -> Tensor:
    """Mix in the cross-entropy against the teachers' softmax over the same options.

    A synthetic row's own label may be wrong, so it learns from the teachers alone.
    """
    if not taught:
        return hard
    soft = cross_entropy(logits, logits.new_tensor(taught).softmax(dim=0))
    return (1 - share) * hard + share * soft if real else soft
