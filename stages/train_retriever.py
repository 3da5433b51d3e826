"""Fine-tune one dense retriever, and embed the bank with it."""

from _job import train_models
from _stage import params, run

import sys
from pathlib import Path

import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.retrieval.dense import DenseRetriever, save_retriever
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.training import train_dense
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import Job


def main() -> None:
    name = sys.argv[1]
    settings = params(f"retrievers.{name}", DenseSettings)
    settings = settings.as_meant_for(settings.model)

    def train(data: TrainingData, candidates: Rankings, job: Job, folder: Path) -> None:
        save_retriever(train_dense(settings, data, candidates, job), settings, folder)
        # Reopened, so that the bank is embedded in the number format that queries will be.
        bank = pd.read_parquet("data/explained/misconceptions.parquet")
        DenseRetriever.load(folder, settings, job.runtime, bank).save_index(folder)

    learns = bool(settings.training.epochs or settings.pretrain_epochs)
    train_models("retrievers", name, settings.synthetic, settings.candidates, train, learns)


if __name__ == "__main__":
    run(main)
