"""Write the test questions' rankings in Kaggle's format."""

from _stage import run

from pathlib import Path

import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.reranking.steps import FINAL
from whywrong.tagging.sheets import write_submission


def main() -> None:
    rows = pd.read_parquet("data/split/queries.parquet")
    rankings = Rankings.read(f"data/{FINAL}.parquet")
    write_submission(Path("data/submission.csv"), rows[rows["split"] == "test"], rankings)


if __name__ == "__main__":
    run(main)
