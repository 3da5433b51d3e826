"""Train one entry of rerankers or teachers, of whatever kind."""

from _job import training_job
from _stage import params, run

import sys
from pathlib import Path

from whywrong.data.rankings import Rankings
from whywrong.files import atomic
from whywrong.reranking.kinds import reranker_class
from whywrong.reranking.loading import write_record
from whywrong.training.examples import TrainingData


def main() -> None:
    section, name = sys.argv[1:]
    kind = reranker_class(params(f"{section}.{name}.kind", str))
    settings = params(f"{section}.{name}", kind.Settings)
    data = TrainingData.read(Path("data/explained"), Path("data/synthetic"), settings.synthetic)
    candidates = Rankings.read(f"data/candidates/{settings.candidates}.parquet")
    with training_job(section, name) as job, atomic(f"models/{section}/{name}") as folder:
        folder.mkdir()
        write_record(folder, settings.kind, kind.train(settings, data, candidates, job, folder))


if __name__ == "__main__":
    run(main)
