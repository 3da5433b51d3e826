"""Write explanations for the misconceptions that have none."""

from _client import open_client
from _stage import params, run

import pandas as pd

from whywrong.files import write_json, write_parquet
from whywrong.llm.settings import Role
from whywrong.synthesis.explanations import explain
from whywrong.synthesis.prompting import gap_metrics
from whywrong.synthesis.settings import Explanations


def main() -> None:
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    role, limit = params("roles.explainer", Role), params("explanations", Explanations).limit
    with open_client() as client:
        explained = explain(client, role, bank, limit)
    write_parquet("data/explained/misconceptions.parquet", explained)
    counts = gap_metrics(bank["explanation"], explained["explanation"])
    write_json("metrics/teacher/explanations.json", counts | client.dropped)


if __name__ == "__main__":
    run(main)
