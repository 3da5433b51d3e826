"""Fine-tune one listwise reranker."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.corpus.mixing import TrainingData
from whywrong.corpus.rankings import Rankings
from whywrong.corpus.synthetic import Pool
from whywrong.engines.settings import Runtime
from whywrong.reranking.settings import ListwiseSettings
from whywrong.reranking.training import train_listwise
from whywrong.support.errors import run
from whywrong.support.files import atomic
from whywrong.support.params import read_params


def main() -> None:
    name = sys.argv[1]
    settings, runtime = (
        read_params(f"rerankers.{name}", ListwiseSettings),
        read_params("runtime", Runtime),
    )
    real, bank = (
        pd.read_parquet(f"data/explained/{table}.parquet") for table in ("train", "misconceptions")
    )
    pool = Pool.read(Path("data/synthetic", settings.synthetic.through))
    data = TrainingData.gather(real, bank, pool, settings.synthetic.sets)
    candidates = Rankings.read("data/candidates.parquet")
    reranker = train_listwise(
        settings, runtime, data, candidates, Path("metrics/training/rerankers", name)
    )
    with atomic(f"models/rerankers/{name}") as folder:
        reranker.save(folder)


if __name__ == "__main__":
    run(main)
