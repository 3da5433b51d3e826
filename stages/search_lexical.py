"""Rank the bank with one lexical retriever."""

from _stage import params, run

import sys

import pandas as pd

from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings
from whywrong.retrieval.search import Search, search


def main() -> None:
    name = sys.argv[1]
    bank = pd.read_parquet("data/explained/misconceptions.parquet")
    examples = pd.read_parquet("data/examples.parquet")
    retriever = LexicalRetriever.fit(params(f"lexical.{name}", LexicalSettings), bank, examples)
    depth = params("retrieval", Search).depth
    for part, path in {"queries": "explained/queries", "train": "training_rows"}.items():
        rankings = search(retriever, pd.read_parquet(f"data/{path}.parquet"), bank, depth)
        rankings.write(f"data/retrieved/{name}/{part}.parquet")
    rankings.write(f"data/candidates/{name}.parquet")


if __name__ == "__main__":
    run(main)
