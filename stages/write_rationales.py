"""Write rationales for the rows of one table (train or queries) that have none."""

from _client import open_client
from _stage import params, run

import sys

import pandas as pd

from whywrong.data import schema
from whywrong.data.queries import with_rationale_free_copies
from whywrong.files import write_json, write_parquet
from whywrong.llm.settings import Role
from whywrong.synthesis.prompting import gap_metrics
from whywrong.synthesis.rationales import add_other_rationales, add_rationales
from whywrong.synthesis.settings import Rationales


def main() -> None:
    name = sys.argv[1]
    before = pd.read_parquet(f"data/split/{name}.parquet")
    rows = schema.records(before)
    role, settings = params("roles.reasoner", Role), params("rationales", Rationales)
    with open_client() as client:
        add_rationales(client, role, rows, settings.limit)
        add_other_rationales(client, role, settings.others, rows, settings.limit)
    after = schema.distractors(rows)
    copied = name == "queries" and params("evaluation.without_rationales", bool)
    write_parquet(
        f"data/explained/{name}.parquet", with_rationale_free_copies(after) if copied else after
    )
    counts = gap_metrics(*(table["rationale"] + table["summary"] for table in (before, after)))
    write_json(f"metrics/teacher/rationales_{name}.json", counts | client.dropped)


if __name__ == "__main__":
    run(main)
