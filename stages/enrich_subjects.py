"""Add parent subjects to the real and the imported questions."""

import pandas as pd

from whywrong.engines.settings import Runtime
from whywrong.engines.similarity import Similarity
from whywrong.reading.subjects import add_parents
from whywrong.support.errors import run
from whywrong.support.files import write_parquet
from whywrong.support.params import read_params


def main() -> None:
    subjects = pd.read_parquet("data/tables/subjects.parquet")
    similarity = Similarity(read_params("subjects.model", str), read_params("runtime", Runtime))
    for name in ("distractors", "synthetic"):
        rows = pd.read_parquet(f"data/tables/{name}.parquet")
        write_parquet(
            f"data/enriched/{name}.parquet", add_parents(rows, subjects, similarity.nearest)
        )


if __name__ == "__main__":
    run(main)
