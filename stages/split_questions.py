"""Split the questions. Held-out labels go to files that no training or ranking stage reads.

Under cross-validation the train and tune splits are the same rows. folds.json has their folds.
"""

from _stage import params, run

import pandas as pd

from whywrong.data.splits import SplitSettings, assign_splits
from whywrong.files import write_json, write_parquet


def main() -> None:
    rows = pd.read_parquet("data/enriched/distractors.parquet")
    rows = assign_splits(rows, params("split", SplitSettings))
    splits = {name: rows[rows["split"] == name] for name in ("train", "tune", "validation")}
    folds = {}
    if "fold" in rows:
        splits["train"] = splits["tune"].assign(split="train")
        folds = splits["tune"].set_index("question_id")["fold"].to_dict()
    for name, part in splits.items():
        write_parquet(f"data/split/{name}.parquet", part)
    write_json("data/split/folds.json", folds)
    write_parquet("data/split/queries.parquet", rows[rows["split"] != "train"].assign(label=""))


if __name__ == "__main__":
    run(main)
