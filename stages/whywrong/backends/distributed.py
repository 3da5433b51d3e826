"""How the processes of one training job share its work. With one process, nothing happens here."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")
WORKER = "WHYWRONG_WORKER"
"""Set in the environment of each process that a stage launches."""


def is_worker() -> bool:
    return WORKER in os.environ


def world() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def sharers() -> int:
    """How many processes divide the pass at hand. Only training passes are divided."""
    return world() if torch.is_grad_enabled() else 1


def deal(jobs: Sequence[T]) -> list[tuple[T, bool]]:
    """This process's jobs, each with whether it counts.

    DDP and FSDP need every process to make equally many passes, so the last job fills up.
    """
    rounds = -(-len(jobs) // world())
    mine = range(rank(), rounds * world(), world())
    return [(jobs[min(at, len(jobs) - 1)], at < len(jobs)) for at in mine]


def gather(value: T) -> list[T]:
    values: list[Any] = [value] * world()
    if world() > 1:
        distributed.all_gather_object(values, value)
    return values


def from_first(value: T) -> T:
    box = [value]
    if world() > 1:
        distributed.broadcast_object_list(box)
    return box[0]


def map_shared(
    function: Callable[[list[T]], Sequence[Tensor]], items: Sequence[T], batches: list[list[int]]
) -> list[Tensor]:
    """Every item's result in every process, though each computes only its share.

    A loss over them, such as one with in-batch negatives, is then that of a single process. Only
    a process's own results carry gradients, scaled to undo the averaging that follows.
    """
    own: dict[int, Tensor] = {}
    anchor: Any = 0
    for batch, counts in deal(batches):
        results = function([items[at] for at in batch])
        anchor = anchor + 0 * results[0].sum()  # Takes a filler pass into the backward pass too.
        for at, result in zip(batch if counts else [], results, strict=False):
            own[at] = result.detach() + world() * (result - result.detach())
    shares = gather({at: result.detach().cpu() for at, result in own.items()})
    found = {at: result for share in shares for at, result in share.items()} | own
    return [found[at].to(anchor.device) + anchor for at in range(len(items))]
