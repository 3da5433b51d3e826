"""Measure how well the judge tells real rows from the same rows with a swapped label."""

import pandas as pd

from whywrong.errors import run
from whywrong.files import write_json
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.settings import read_params
from whywrong.synthesis.judging import measure_judge
from whywrong.synthesis.settings import JudgeCheck, Judging


def main() -> None:
    real = pd.read_parquet("data/split/train.parquet")
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    role, judging = read_params("roles.judge", Role), read_params("judging", Judging)
    with Client.from_params() as client:
        scores = measure_judge(
            client, role, judging, real, bank, read_params("judge_check", JudgeCheck).rows
        )
    write_json("metrics/teacher/judge.json", scores)


if __name__ == "__main__":
    run(main)
