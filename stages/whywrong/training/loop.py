"""The one optimisation loop: AdamW with warm-up, linear decay and clipping."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.distributed.fsdp import fully_shard

from whywrong.backends.distributed import deal, from_first, gather, rank, world
from whywrong.backends.loading import Model
from whywrong.backends.settings import Training
from whywrong.backends.weights import identity
from whywrong.data.sampling import stable_hash
from whywrong.errors import InputError
from whywrong.progress import progress
from whywrong.training.checkpoints import Checkpoint, fingerprint
from whywrong.training.jobs import Job

Example = TypeVar("Example")
Part = Callable[[], Tensor]
"""Computes one term of a batch's loss. Memory holds one at a time, and processes share them out."""


class _Objective(torch.nn.Module):
    """All that trains, as a module that is called once for each backward pass, as DDP needs."""

    def __init__(self, *modules: torch.nn.Module) -> None:
        super().__init__()
        self.members = torch.nn.ModuleList(modules)

    def forward(self, part: Part) -> Tensor:
        return part()


def train(
    model: Model,
    epochs: Sequence[Sequence[Example]],
    parts: Callable[[Sequence[Example]], list[Part]],
    settings: Training,
    job: Job,
    context: object,
    heads: Sequence[torch.nn.Module] = (),
) -> list[float]:
    """Take one step per batch of each epoch's examples, in the order given. Returns the losses.

    `context` is all else that shapes the result: a checkpoint of other work is never resumed.
    """
    size = settings.batch_size
    batches = [epoch[at : at + size] for epoch in epochs for at in range(0, len(epoch), size)]
    objective = _Objective(model.network, *heads).train(settings.dropout)
    if job.trainer.gradient_checkpointing:
        _checkpoint_layers(model.network)
    shared = _share(objective, model, job)
    optimizer = _optimizer(objective, settings)
    name = fingerprint(
        job.code, identity(model.name), job.runtime.dtype, settings, context, *batches
    )
    checkpoint = Checkpoint(job.checkpoints / f"{name}.safetensors", optimizer)
    job.written.append(checkpoint.path)
    losses = checkpoint.restore()
    steps = range(len(losses), len(batches))
    if losses and steps and rank() == 0:
        print(f"Resuming after step {len(losses)} of {len(batches)}", file=sys.stderr)

    saved = time.monotonic()
    for step in progress(steps, "Training") if rank() == 0 else steps:
        torch.manual_seed(stable_hash(settings.seed, step, rank()))
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * _schedule(step, len(batches))
        losses.append(_backward(shared, parts(batches[step])))
        if not math.isfinite(losses[-1]):
            raise InputError("training diverged; lower training.learning_rate")
        torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        due = from_first(time.monotonic() - saved >= 60 * job.trainer.checkpoint_minutes)
        if due or step == steps[-1]:
            checkpoint.save(losses, finished=step == steps[-1])
            saved = time.monotonic()
    objective.eval()
    return losses


def write_curve(folder: Path, losses: list[float]) -> None:
    from dvclive import Live  # Slow to import, and workers write no curve.

    with Live(folder, dvcyaml=None, save_dvc_exp=False) as live:
        for live.step, loss in enumerate(losses):
            live.log_metric("loss", loss)
    (folder / "metrics.json").unlink(missing_ok=True)  # `dvc plots` warns that it is no curve.


def _backward(objective: Any, parts: list[Part]) -> float:
    total, mine = 0.0, deal(parts)
    for number, (part, counts) in enumerate(mine, 1):
        last = number == len(mine)
        with nullcontext() if last else getattr(objective, "no_sync", nullcontext)():
            loss = objective(part) * counts
            (loss * world()).backward()  # The processes' gradients are averaged.
        total += loss.item()
    return sum(gather(total))


def _schedule(step: int, steps: int) -> float:
    warm_up = max(1, steps // 10)
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))


def _optimizer(objective: _Objective, settings: Training) -> torch.optim.Optimizer:
    by_rate: dict[float, list[Tensor]] = {}
    for name, weight in objective.named_parameters():
        if weight.requires_grad:
            own = settings.learning_rate_b if "lora_B" in name else None
            by_rate.setdefault(own or settings.learning_rate, []).append(weight)
    groups = [{"params": weights, "peak": rate} for rate, weights in by_rate.items()]
    return torch.optim.AdamW(groups, fused=True)


def _share(objective: _Objective, model: Model, job: Job) -> torch.nn.Module:
    if world() == 1:
        return objective
    if job.trainer.strategy == "ddp":
        return Accelerator(cpu=not torch.cuda.is_available()).prepare(objective)
    for module in model.network.modules():
        if type(module).__name__ in model.network._no_split_modules:
            fully_shard(module)
    fully_shard(objective)
    return objective


def _checkpoint_layers(network: Any) -> None:
    if not network.supports_gradient_checkpointing:
        raise InputError(f"{network.config.model_type} models have no gradient checkpointing")
    network.activation_checkpointing_enable()
    for module in network.modules():
        if getattr(module, "gradient_checkpointing", False):
            module.training = True  # It checkpoints only then. Its children's dropout stays off.
