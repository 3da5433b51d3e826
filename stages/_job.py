"""What a training stage reads, and where it writes its models, curves and checkpoints."""

from _stage import checkout, code, params

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from _folds import folds
from whywrong.backends.settings import Runtime, Trainer
from whywrong.data.cross_validation import candidates_for, fold_folder
from whywrong.data.rankings import Rankings
from whywrong.files import atomic
from whywrong.training.examples import Mix, TrainingData
from whywrong.training.jobs import Job


def training_job(section: str, name: str) -> Job:
    return Job(
        params("runtime", Runtime),
        params("trainer", Trainer),
        curves=Path("metrics/training", section, name),
        checkpoints=checkout() / ".checkpoints",
        code=str(code()),
    )


def train_models(
    section: str,
    name: str,
    mix: Mix,
    candidates: str,
    train: Callable[[TrainingData, Rankings, Job, Path], None],
    learns: bool = True,
) -> None:
    """Train on all rows and, for a model that learns from them, once more without each fold."""
    data = TrainingData.read(Path("data/explained"), Path("data/synthetic"), mix)
    mined = Rankings.read(f"data/candidates/{candidates}.parquet")
    with training_job(section, name) as job, atomic(f"models/{section}/{name}") as draft:
        for fold in folds().models if learns else [None]:
            folder = fold_folder(draft, fold)
            folder.parent.mkdir(exist_ok=True)
            train(
                replace(data, real=folds().without(data.real, fold)),
                candidates_for(mined, fold),
                replace(job, curves=fold_folder(job.curves, fold)),
                folder,
            )
