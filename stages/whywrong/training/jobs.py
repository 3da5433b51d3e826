"""A training stage's surroundings: its processes, its checkpoints and its curves."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from whywrong.backends.distributed import WORKER, is_worker
from whywrong.backends.settings import Runtime, Trainer
from whywrong.errors import InputError
from whywrong.settings import read_params


@dataclass(frozen=True)
class Job:
    runtime: Runtime
    trainer: Trainer
    curves: Path
    checkpoints: Path
    written: list[Path] = field(default_factory=list)
    """Its own checkpoints. Those beside them may be another experiment's."""


@contextmanager
def training_job(section: str, name: str) -> Iterator[Job]:
    """Checkpoints are deleted once the block has saved its model.

    With several processes, the script first runs again under `accelerate launch`, where it trains
    and saves no model. This process then resumes from their last checkpoint, with no step left.
    """
    job = Job(
        read_params("runtime", Runtime),
        read_params("trainer", Trainer),
        curves=Path("metrics/training", section, name),
        # A queued experiment's folder is deleted when it is killed. DVC_ROOT is the checkout.
        checkpoints=Path(os.environ.get("DVC_ROOT", "."), ".checkpoints"),
    )
    if job.trainer.processes * job.trainer.machines > 1 and not is_worker():
        _launch(job.trainer)
    yield job
    for path in job.written:
        path.unlink(missing_ok=True)


def _launch(trainer: Trainer) -> None:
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
