"""Train a student to write rationales."""

from _client import open_client
from _job import training_job
from _stage import params, run

import sys

import pandas as pd

from _folds import refuse_cross_validation
from whywrong.files import atomic
from whywrong.llm.settings import Role
from whywrong.synthesis.settings import Distillation
from whywrong.synthesis.student import teach, train_student


def main() -> None:
    name = sys.argv[1]
    refuse_cross_validation(f"reasoners.{name}")
    settings = params(f"reasoners.{name}", Distillation)
    real = pd.read_parquet("data/split/train.parquet")
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    with open_client() as client:
        lessons = teach(client, params(f"roles.{settings.teacher}", Role), settings, real, bank)
    with training_job("reasoners", name) as job:
        student = train_student(settings, lessons, job)
        with atomic(f"models/reasoners/{name}") as folder:
            student.save(folder)


if __name__ == "__main__":
    run(main)
