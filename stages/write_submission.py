"""Write the test questions' rankings in Kaggle's format."""

from pathlib import Path

import pandas as pd

from whywrong.corpus.rankings import Rankings
from whywrong.reranking.steps import FINAL
from whywrong.support.errors import run
from whywrong.tagging.submission import write_submission


def main() -> None:
    rows = pd.read_parquet("data/split/queries.parquet")
    rankings = Rankings.read(f"data/{FINAL}.parquet")
    write_submission(Path("data/submission.csv"), rows[rows["split"] == "test"], rankings)


if __name__ == "__main__":
    run(main)
