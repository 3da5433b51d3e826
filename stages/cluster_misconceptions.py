"""Group the misconceptions that one retriever confuses on the train split."""

from _stage import params, run

import sys
from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Runtime
from whywrong.files import write_json
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.search import search
from whywrong.retrieval.settings import read_encoding
from whywrong.synthesis.seeding import confused_clusters
from whywrong.synthesis.settings import Clustering


def main() -> None:
    name = sys.argv[1]
    settings = params(f"clusters.{name}", Clustering)
    folder = Path("models/retrievers", name)
    encoding = read_encoding(folder, params(f"retrievers.{name}.conclusion_weight", float))
    retriever = DenseRetriever.load(folder, encoding, params("runtime", Runtime))
    real, bank = (
        pd.read_parquet(f"data/explained/{table}.parquet") for table in ("train", "misconceptions")
    )
    rankings = search(retriever, real, bank, settings.depth)
    write_json(f"models/clusters/{name}.json", confused_clusters(rankings, settings.size))


if __name__ == "__main__":
    run(main)
