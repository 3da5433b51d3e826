"""Index the training answers for one neighbour reranker."""

import sys

import pandas as pd

from whywrong.errors import run
from whywrong.files import atomic
from whywrong.reranking.neighbours import NeighbourReranker, NeighbourSettings
from whywrong.settings import read_params


def main() -> None:
    name = sys.argv[1]
    reranker = NeighbourReranker.fit(
        read_params(f"neighbours.{name}", NeighbourSettings),
        pd.read_parquet("data/explained/train.parquet"),
        pd.read_parquet("data/tables/misconceptions.parquet"),
    )
    with atomic(f"models/rerankers/{name}") as folder:
        reranker.save(folder)


if __name__ == "__main__":
    run(main)
