"""Add parent subjects to the real and the imported questions."""

from _stage import params, run

import pandas as pd

from whywrong.backends.settings import Runtime
from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data.subjects import add_parents
from whywrong.files import write_parquet


def main() -> None:
    subjects = pd.read_parquet("data/tables/subjects.parquet")
    similarity = SemanticSimilarity(params("subjects.model", str), params("runtime", Runtime))
    for name in ("distractors", "synthetic"):
        rows = pd.read_parquet(f"data/tables/{name}.parquet")
        write_parquet(
            f"data/enriched/{name}.parquet", add_parents(rows, subjects, similarity.nearest)
        )


if __name__ == "__main__":
    run(main)
