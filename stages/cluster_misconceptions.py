"""Group the misconceptions that one retriever confuses on the train split."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Runtime
from whywrong.errors import run
from whywrong.files import write_json
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.search import search
from whywrong.settings import read_params
from whywrong.synthesis.seeding import confused_clusters
from whywrong.synthesis.settings import Clustering


def main() -> None:
    name = sys.argv[1]
    settings = read_params(f"clusters.{name}", Clustering)
    retriever = DenseRetriever.load(
        Path("models/retrievers", name), read_params("runtime", Runtime)
    )
    real, bank = (
        pd.read_parquet(f"data/explained/{table}.parquet") for table in ("train", "misconceptions")
    )
    rankings = search(retriever, real, bank, settings.depth)
    write_json(f"models/clusters/{name}.json", confused_clusters(rankings, settings.size))


if __name__ == "__main__":
    run(main)
