"""Write explanations for the misconceptions that have none."""

import pandas as pd

from whywrong.errors import run
from whywrong.files import write_json, write_parquet
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.settings import read_params
from whywrong.synthesis.explanations import explain
from whywrong.synthesis.prompting import gap_metrics
from whywrong.synthesis.settings import Gaps


def main() -> None:
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    role, limit = read_params("roles.explainer", Role), read_params("explanations", Gaps).limit
    with Client.from_params() as client:
        explained = explain(client, role, bank, limit)
    write_parquet("data/explained/misconceptions.parquet", explained)
    counts = gap_metrics(bank["explanation"], explained["explanation"])
    write_json("metrics/teacher/explanations.json", counts | client.dropped)


if __name__ == "__main__":
    run(main)
