"""Train a student to write rationales."""

import sys

import pandas as pd

from whywrong.errors import run
from whywrong.files import atomic
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.settings import read_params
from whywrong.synthesis.settings import Distillation
from whywrong.synthesis.student import teach, train_student
from whywrong.training.jobs import training_job


def main() -> None:
    name = sys.argv[1]
    settings = read_params(f"reasoners.{name}", Distillation)
    real = pd.read_parquet("data/split/train.parquet")
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    with Client.from_params() as client:
        lessons = teach(
            client, read_params(f"roles.{settings.teacher}", Role), settings, real, bank
        )
    with training_job("reasoners", name) as job:
        student = train_student(settings, lessons, job)
        with atomic(f"models/reasoners/{name}") as folder:
            student.save(folder)


if __name__ == "__main__":
    run(main)
