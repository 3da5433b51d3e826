"""Write rationales for the rows of one table (train or queries) that have none."""

import sys

import pandas as pd

from whywrong.corpus import schema
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.support.errors import run
from whywrong.support.files import write_json, write_parquet
from whywrong.support.params import read_params
from whywrong.teacher.problems import gap_metrics
from whywrong.teacher.rationales import add_rationales
from whywrong.teacher.settings import Gaps


def main() -> None:
    name = sys.argv[1]
    before = pd.read_parquet(f"data/split/{name}.parquet")
    rows = schema.records(before)
    role, limit = read_params("roles.reasoner", Role), read_params("rationales", Gaps).limit
    with Client.from_params() as client:
        add_rationales(client, role, rows, limit)
    after = schema.distractors(rows)
    write_parquet(f"data/explained/{name}.parquet", after)
    counts = gap_metrics(*(table["rationale"] + table["summary"] for table in (before, after)))
    write_json(f"metrics/teacher/rationales_{name}.json", counts | client.dropped)


if __name__ == "__main__":
    run(main)
