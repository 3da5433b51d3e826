"""Batches within a budget of tokens. Each lists positions, and the longest come first, so that
too little memory shows at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch

from whywrong.backends.distributed import sharers
from whywrong.backends.loading import Model
from whywrong.backends.tokens import Tokens
from whywrong.progress import progress

T = TypeVar("T")
R = TypeVar("R")
_STEP = 8


def by_tokens(sizes: Sequence[int], batch_tokens: int) -> list[list[int]]:
    """For packed passes, which have no padding."""
    batches: list[list[int]] = []
    budget, room = _budget(sizes, batch_tokens), 0
    for position in _longest_first(sizes):
        if sizes[position] > room:
            batches.append([])
            room = budget
        batches[-1].append(position)
        room -= sizes[position]
    return batches


def by_length(lengths: Sequence[int], batch_tokens: int) -> list[list[int]]:
    """For padded passes.

    Outside training, a row is padded to a width that its own length decides. Its rounding errors,
    which can swap close ranks in bfloat16, then owe nothing to the rows beside it.
    """
    batches: list[list[int]] = []
    budget = _budget(lengths, batch_tokens)
    for position in _longest_first(lengths):
        width = _width(lengths[batches[-1][0]]) if batches else 0
        narrowest = 0.75 * width if torch.is_grad_enabled() else width
        if (
            batches
            and (len(batches[-1]) + 1) * width <= budget
            and _width(lengths[position]) >= narrowest
        ):
            batches[-1].append(position)
        else:
            batches.append([position])
    return batches


def pad(rows: Sequence[Tokens], model: Model) -> tuple[torch.Tensor, torch.Tensor]:
    """Ids and a mask, both [rows, width], padded on the right."""
    width, device = min(_width(max(map(len, rows))), model.max_tokens), model.network.device
    ids = torch.tensor([row + [0] * (width - len(row)) for row in rows], device=device)
    lengths = torch.tensor([len(row) for row in rows], device=device)
    return ids, (torch.arange(width, device=device) < lengths[:, None]).long()


def map_batches(
    function: Callable[[list[T]], Iterable[R]],
    items: Sequence[T],
    batches: list[list[int]],
    title: str | None = None,
) -> list[R]:
    """Apply `function` batch by batch, and return its results in the order of `items`."""
    results: dict[int, R] = {}
    for batch in progress(batches, title) if title else batches:
        results.update(zip(batch, function([items[at] for at in batch]), strict=True))
    return [results[at] for at in range(len(items))]


def _budget(sizes: Sequence[int], batch_tokens: int) -> int:
    """Smaller if some training process would otherwise have nothing to do."""
    return batch_tokens if sharers() == 1 else min(batch_tokens, -(-sum(sizes) // sharers()))


def _longest_first(sizes: Sequence[int]) -> list[int]:
    return sorted(range(len(sizes)), key=lambda position: -sizes[position])


def _width(length: int) -> int:
    return -(-length // _STEP) * _STEP
