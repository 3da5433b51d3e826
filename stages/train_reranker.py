"""Fine-tune one entry of rerankers or teachers."""

import json
import sys
from pathlib import Path

from whywrong.data.rankings import Rankings
from whywrong.errors import run
from whywrong.files import atomic, write_text
from whywrong.reranking.settings import RerankerSettings
from whywrong.reranking.training import train_reranker
from whywrong.settings import read_params
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import training_job


def main() -> None:
    section, name = sys.argv[1:]
    settings = read_params(f"{section}.{name}", RerankerSettings)
    data = TrainingData.read(Path("data/explained"), Path("data/synthetic"), settings.synthetic)
    candidates = Rankings.read(f"data/candidates/{settings.candidates}.parquet")
    with training_job(section, name) as job, atomic(f"models/{section}/{name}") as folder:
        reranker = train_reranker(settings, data, candidates, job)
        reranker.save(folder)
        write_text(f"data/prompts/{name}.json", json.dumps(reranker.prompts))


if __name__ == "__main__":
    run(main)
