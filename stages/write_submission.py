"""Write the test questions' rankings in Kaggle's format."""

from pathlib import Path

import pandas as pd

from whywrong.corpus.rankings import Rankings
from whywrong.corpus.submission import write_submission
from whywrong.reranking.steps import Step, last_ranking
from whywrong.support.errors import run
from whywrong.support.params import read_params


def main() -> None:
    rows = pd.read_parquet("data/split/queries.parquet")
    rankings = Rankings.read(
        f"data/rankings/{last_ranking(read_params('steps', dict[str, Step]))}.parquet"
    )
    write_submission(Path("data/submission.csv"), rows[rows["split"] == "test"], rankings)


if __name__ == "__main__":
    run(main)
