"""Measure how well the judge tells real rows from the same rows with another label."""

from _client import open_client
from _stage import params, run

import pandas as pd

from whywrong.files import write_json
from whywrong.llm.settings import Role
from whywrong.synthesis.judge_check import measure_judge
from whywrong.synthesis.settings import JudgeCheck, Judging


def main() -> None:
    real = pd.read_parquet("data/split/train.parquet")
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    role, judging = params("roles.judge", Role), params("judging", Judging)
    with open_client() as client:
        scores = measure_judge(
            client, role, judging, real, bank, params("judge_check", JudgeCheck).rows
        )
    write_json("metrics/teacher/judge.json", scores)


if __name__ == "__main__":
    run(main)
