"""The one optimisation loop: AdamW with warm-up, linear decay and clipping."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator
from dvclive import Live

from whywrong.engines.settings import Training
from whywrong.support.errors import InputError
from whywrong.support.progress import progress

Example = TypeVar("Example")


def train(
    network: torch.nn.Module,
    epochs: Sequence[Sequence[Example]],
    losses: Callable[[Sequence[Example]], Iterable[torch.Tensor]],
    settings: Training,
    curves: Path,
) -> None:
    """Take one step per batch of each epoch's examples, in the order given.

    `losses` yields the parts of a batch's loss. Each is backpropagated before the next is
    computed, so memory holds one part at a time.
    """
    size = settings.batch_size
    batches = [epoch[at : at + size] for epoch in epochs for at in range(0, len(epoch), size)]
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, settings.learning_rate, fused=True)
    warm_up = max(1, len(batches) // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min(
            (step + 1) / warm_up, (len(batches) - step) / max(1, len(batches) - warm_up)
        ),
    )
    accelerator = Accelerator(device_placement=False)
    optimizer = accelerator.prepare(optimizer)
    network.train(settings.dropout)
    with Live(curves, dvcyaml=None, save_dvc_exp=False) as live:
        for batch in progress(batches, "Training"):
            total = 0.0
            for loss in losses(batch):
                accelerator.backward(loss)
                total += loss.item()
            if not math.isfinite(total):
                raise InputError("training diverged; lower training.learning_rate")
            accelerator.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            live.log_metric("loss", total)
            live.next_step()
    network.eval()
