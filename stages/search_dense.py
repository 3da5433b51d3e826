"""Rank the bank with one dense retriever."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.engines.settings import Runtime
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.search import Search, search
from whywrong.support.errors import run
from whywrong.support.params import read_params


def main() -> None:
    name = sys.argv[1]
    bank = pd.read_parquet("data/explained/misconceptions.parquet")
    retriever = DenseRetriever.load(
        Path("models/retrievers", name), read_params("runtime", Runtime)
    )
    for part, path in {"queries": "explained/queries", "train": "training_rows"}.items():
        rows = pd.read_parquet(f"data/{path}.parquet")
        rankings = search(retriever, rows, bank, read_params("retrieval", Search).depth)
        rankings.write(f"data/retrieved/{name}/{part}.parquet")


if __name__ == "__main__":
    run(main)
