"""Rank the bank with one dense retriever."""

from _stage import params, run

import sys
from contextlib import closing
from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Inference, Runtime
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.search import Search, search
from whywrong.retrieval.settings import read_encoding


def main() -> None:
    name = sys.argv[1]
    bank = pd.read_parquet("data/explained/misconceptions.parquet")
    runtime, inference = params("runtime", Runtime), params("inference", Inference)
    depth, folder = params("retrieval", Search).depth, Path("models/retrievers", name)
    encoding = read_encoding(folder, params(f"retrievers.{name}.conclusion_weight", float))
    with closing(DenseRetriever.load(folder, encoding, runtime, None, inference)) as retriever:
        queries, train = (
            search(retriever, pd.read_parquet(f"data/{path}.parquet"), bank, depth)
            for path in ("explained/queries", "training_rows")
        )
    queries.write(f"data/retrieved/{name}/queries.parquet")
    train.write(f"data/retrieved/{name}/train.parquet")
    train.write(f"data/candidates/{name}.parquet")


if __name__ == "__main__":
    run(main)
