"""Split the questions. Held-out labels go to files that no training or ranking stage reads."""

from _stage import params, run

import pandas as pd

from whywrong.data.splits import SplitSettings, assign_splits
from whywrong.files import write_parquet


def main() -> None:
    rows = pd.read_parquet("data/enriched/distractors.parquet")
    rows = assign_splits(rows, params("split", SplitSettings))
    for name in ("train", "tune", "validation"):
        write_parquet(f"data/split/{name}.parquet", rows[rows["split"] == name])
    write_parquet("data/split/queries.parquet", rows[rows["split"] != "train"].assign(label=""))


if __name__ == "__main__":
    run(main)
