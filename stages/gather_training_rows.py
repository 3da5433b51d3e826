"""List every row that a model may train on, as an example and to be found negatives."""

from _stage import params, run

from pathlib import Path

import pandas as pd

from whywrong.data.synthetic import IMPORTED, Pool
from whywrong.files import write_parquet


def main() -> None:
    sets = [IMPORTED, *params("generations", dict)]
    synthetic = [Pool.read(Path("data/synthetic", name)).accepted for name in sets]
    rows = pd.concat([pd.read_parquet("data/explained/train.parquet"), *synthetic])
    rows = rows.drop_duplicates("id")
    write_parquet("data/examples.parquet", rows)
    rows = rows if params("retrieval.mine", bool) else rows[:0]
    write_parquet("data/training_rows.parquet", rows.assign(label=""))


if __name__ == "__main__":
    run(main)
