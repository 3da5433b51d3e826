"""Batches of similar length, so that little work goes into padding."""

from collections.abc import Callable, Sequence

import torch

from whywrong.engines.hardware import device
from whywrong.support.progress import progress

Tokens = list[int]
_STEP = 8


def by_length(lengths: Sequence[int], batch_tokens: int, mix_widths: bool) -> list[list[int]]:
    """Positions grouped into batches, longest first, so that too little memory shows at once.

    Unless widths mix, a row is padded to a width that its own length decides. Its rounding errors,
    which can swap close ranks in bfloat16, then owe nothing to the rows beside it.
    """
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        width = _width(lengths[batches[-1][0]]) if batches else 0
        narrowest = 0.75 * width if mix_widths else width
        if (
            batches
            and (len(batches[-1]) + 1) * width <= batch_tokens
            and _width(lengths[position]) >= narrowest
        ):
            batches[-1].append(position)
        else:
            batches.append([position])
    return batches


def pad(rows: Sequence[Tokens], max_tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Ids and a mask, both [rows, width], padded on the right."""
    width = min(_width(max(map(len, rows))), max_tokens)
    ids = torch.tensor([row + [0] * (width - len(row)) for row in rows], device=device())
    lengths = torch.tensor([len(row) for row in rows], device=device())
    return ids, (torch.arange(width, device=device()) < lengths[:, None]).long()


def map_rows(
    function: Callable[[list[Tokens]], torch.Tensor],
    rows: Sequence[Tokens],
    batch_tokens: int,
    title: str | None = None,
) -> torch.Tensor:
    """Apply `function` batch by batch, and return its results in the order of `rows`."""
    batches = by_length([len(row) for row in rows], batch_tokens, torch.is_grad_enabled())
    results = [
        function([rows[i] for i in batch])
        for batch in (progress(batches, title) if title else batches)
    ]
    order = torch.tensor([position for batch in batches for position in batch])
    return torch.cat(results)[order.argsort()]


def _width(length: int) -> int:
    return -(-length // _STEP) * _STEP
