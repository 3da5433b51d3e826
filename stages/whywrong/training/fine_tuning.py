"""Fine-tune a model, in one process or several: one model per fold, averaged into one."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence

import torch
from accelerate import PartialState
from torch import Tensor

from whywrong.backends.distributed import WORKER, is_worker
from whywrong.backends.loading import Model, load_for_training
from whywrong.backends.settings import Trainer, Training
from whywrong.errors import InputError
from whywrong.training.jobs import Job
from whywrong.training.loop import write_curve

Weights = dict[str, Tensor]


def fine_tune(
    name: str,
    causal: bool,
    layers: int | None,
    training: Training,
    job: Job,
    folds: Sequence[int | None],
    fit: Callable[[Model, int | None], list[float]],
) -> Model:
    """`fit` trains a fresh model without one fold, and returns its losses."""
    if is_worker():
        PartialState(cpu=not torch.cuda.is_available())  # Joins the others, and picks a GPU.
    elif job.trainer.processes * job.trainer.machines > 1:
        _launch(job.trainer)
    # FSDP moves each layer to its GPU as it shards it; the whole model may not fit there.
    place = "cpu" if is_worker() and job.trainer.strategy == "fsdp" else None
    losses, trained = [], []
    for fold in folds:
        model = load_for_training(name, job.runtime, training, causal, layers, place)
        losses += fit(model, fold)
        if len(folds) > 1:
            weights = model.network.named_parameters()
            trained.append({key: w.detach().cpu() for key, w in weights if w.requires_grad})
            del model, weights
    if is_worker():
        PartialState().wait_for_everyone()
        PartialState().destroy_process_group()
        sys.exit()
    write_curve(job.curves, losses)
    if trained:
        count = len(trained)
        wider = {"lora_rank": count * training.lora_rank, "lora_alpha": count * training.lora_alpha}
        model = load_for_training(
            name, job.runtime, training.model_copy(update=wider), causal, layers
        )
        model.network.load_state_dict(average(trained), strict=False)
    return model


def average(models: Sequence[Weights]) -> Weights:
    """Adapters are set side by side, so that B times A is exactly the mean of their updates.

    Averaging A and B apart would add the products of one fold's B with another's A.
    """
    averaged = {}
    for name in models[0]:
        each = [weights[name] for weights in models]
        if "lora_A" in name:
            averaged[name] = torch.cat(each, dim=0)
        elif "lora_B" in name:
            averaged[name] = torch.cat(each, dim=1) / len(each)
        else:
            averaged[name] = torch.stack(each).mean(dim=0)
    return averaged


def _launch(trainer: Trainer) -> None:
    """Run this script again under `accelerate launch`, where it trains and saves no model.

    This process then resumes from the workers' last checkpoint, with no step left.
    """
    machine = os.environ.get("WHYWRONG_MACHINE", "0")
    host, _, port = trainer.address.rpartition(":")
    options = {
        "num_processes": trainer.processes * trainer.machines,
        "num_machines": trainer.machines,
        "machine_rank": machine,
        "main_process_ip": host,
        "main_process_port": port,
        "mixed_precision": "no",
        "dynamo_backend": "no",
    }
    # --multi_gpu only picks the launcher that starts several processes. They may use the CPU.
    command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    command += [f"--{name}={value}" for name, value in options.items()]
    if subprocess.run([*command, *sys.argv], env=os.environ | {WORKER: "1"}).returncode:
        raise InputError("a training process failed, as shown above; run again to resume")
    if machine != "0":
        sys.exit()  # The first machine holds the result.
