"""Rank the bank with one dense retriever."""

from _stage import params, run

import sys
from contextlib import closing
from pathlib import Path

import pandas as pd

from _folds import write_search
from whywrong.backends.settings import Inference, Runtime
from whywrong.data.cross_validation import FOLD_MODELS, fold_folder
from whywrong.data.rankings import Rankings
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.search import Search, search
from whywrong.retrieval.settings import read_encoding


def main() -> None:
    name = sys.argv[1]
    bank = pd.read_parquet("data/explained/misconceptions.parquet")
    runtime, inference = params("runtime", Runtime), params("inference", Inference)
    depth, folder = params("retrieval", Search).depth, Path("models/retrievers", name)
    encoding = read_encoding(folder, params(f"retrievers.{name}.conclusion_weight", float))

    def rank(fold: int | None, tables: list[pd.DataFrame]) -> list[Rankings]:
        # A retriever that learns nothing has no fold models.
        own = fold_folder(folder, fold) if (folder / FOLD_MODELS).is_dir() else folder
        with closing(DenseRetriever.load(own, encoding, runtime, None, inference)) as retriever:
            return [search(retriever, rows, bank, depth) for rows in tables]

    write_search(name, rank)


if __name__ == "__main__":
    run(main)
