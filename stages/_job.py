"""Where a training stage writes its curves and checkpoints."""

from _stage import checkout, code, params

from pathlib import Path

from whywrong.backends.settings import Runtime, Trainer
from whywrong.training.jobs import Job


def training_job(section: str, name: str) -> Job:
    return Job(
        params("runtime", Runtime),
        params("trainer", Trainer),
        curves=Path("metrics/training", section, name),
        checkpoints=checkout() / ".checkpoints",
        code=str(code()),
    )
