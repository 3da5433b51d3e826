"""Fine-tune one dense retriever, and embed the bank with it."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.errors import run
from whywrong.files import atomic
from whywrong.retrieval.dense import DenseRetriever, save_retriever
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.training import train_dense
from whywrong.settings import read_params
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import training_job


def main() -> None:
    name = sys.argv[1]
    settings = read_params(f"retrievers.{name}", DenseSettings)
    data = TrainingData.read(Path("data/explained"), Path("data/synthetic"), settings.synthetic)
    candidates = Rankings.read(f"data/candidates/{settings.candidates}.parquet")
    with training_job("retrievers", name) as job, atomic(f"models/retrievers/{name}") as folder:
        save_retriever(train_dense(settings, data, candidates, job), settings, folder)
        # Reopened, so that the bank is embedded in the number format that queries will be.
        bank = pd.read_parquet("data/explained/misconceptions.parquet")
        DenseRetriever.load(folder, job.runtime, bank).save_index(folder)


if __name__ == "__main__":
    run(main)
