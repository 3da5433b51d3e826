"""Put ready-made synthetic questions through the checks that generated ones face."""

from _client import open_client
from _stage import params, run

from pathlib import Path

import pandas as pd

from whywrong.data.schema import names_by_id, records
from whywrong.data.synthetic import Pool
from whywrong.files import write_json
from whywrong.llm.settings import Role
from whywrong.synthesis import checks
from whywrong.synthesis.funnel import Funnel
from whywrong.synthesis.settings import Importing, Judging


def main() -> None:
    funnel = Funnel(records(pd.read_parquet("data/enriched/synthetic.parquet")))
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    real, held_out = (
        pd.read_parquet(f"data/split/{name}.parquet") for name in ("train", "queries")
    )
    checks.drop_duplicates(funnel, records(real), ["question", "correct", "wrong"])
    checks.drop_near_copies(funnel, held_out, params("curation.near_copy", float))
    checks.drop_equal_answers(funnel, names_by_id(bank))
    if params("imported", Importing).judge:
        role, judging = params("roles.judge", Role), params("judging", Judging)
        with open_client() as client:
            checks.drop_judged_low(funnel, client, role, judging, names_by_id(bank))
    Pool(funnel.table()).write(Path("data/synthetic/imported"))
    write_json("metrics/teacher/imported.json", funnel.metrics(bank))


if __name__ == "__main__":
    run(main)
