"""Rank the bank with one lexical retriever."""

from _stage import params, run

import sys

import pandas as pd

from _folds import folds, write_search
from whywrong.data.rankings import Rankings
from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings, example_texts
from whywrong.retrieval.search import Search, search


def main() -> None:
    name = sys.argv[1]
    bank = pd.read_parquet("data/explained/misconceptions.parquet")
    examples = pd.read_parquet("data/examples.parquet")
    settings, depth = params(f"lexical.{name}", LexicalSettings), params("retrieval", Search).depth

    def rank(fold: int | None, tables: list[pd.DataFrame]) -> list[Rankings]:
        texts = example_texts(settings, folds().without(examples, fold), bank)
        retriever = LexicalRetriever.fit(settings, bank, texts)
        return [search(retriever, rows, bank, depth) for rows in tables]

    write_search(name, rank)


if __name__ == "__main__":
    run(main)
