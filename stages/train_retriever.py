"""Fine-tune one dense retriever, and embed the bank with it."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.corpus.mixing import TrainingData
from whywrong.corpus.synthetic import Pool
from whywrong.engines.settings import Runtime
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.training import train_dense
from whywrong.support.errors import run
from whywrong.support.files import atomic
from whywrong.support.params import read_params


def main() -> None:
    name = sys.argv[1]
    settings, runtime = (
        read_params(f"retrievers.{name}", DenseSettings),
        read_params("runtime", Runtime),
    )
    real, bank = (
        pd.read_parquet(f"data/explained/{table}.parquet") for table in ("train", "misconceptions")
    )
    pool = Pool.read(Path("data/synthetic", settings.synthetic.through))
    data = TrainingData.gather(real, bank, pool, settings.synthetic.sets)
    with atomic(f"models/retrievers/{name}") as folder:
        train_dense(settings, runtime, data, Path("metrics/training/retrievers", name)).save(folder)
        # Reopened, so that the bank is embedded in the number format that queries will be.
        retriever = DenseRetriever.load(folder, runtime, bank)
        retriever.save_index(folder)


if __name__ == "__main__":
    run(main)
