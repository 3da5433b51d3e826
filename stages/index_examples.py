"""Index the training answers for one neighbour reranker."""

from _stage import params, run

import sys

import pandas as pd

from _folds import folds
from whywrong.data.cross_validation import fold_folder
from whywrong.files import atomic
from whywrong.reranking.kinds.neighbours import NeighbourSettings, index
from whywrong.reranking.loading import write_record


def main() -> None:
    name = sys.argv[1]
    settings = params(f"neighbours.{name}", NeighbourSettings)
    real = pd.read_parquet("data/explained/train.parquet")
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    with atomic(f"models/rerankers/{name}") as draft:
        for fold in folds().models:
            rows, folder = folds().without(real, fold), fold_folder(draft, fold)
            write_record(folder, "neighbours", index(settings, rows, bank, folder))


if __name__ == "__main__":
    run(main)
