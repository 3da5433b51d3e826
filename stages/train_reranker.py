"""Train one entry of rerankers or teachers, of whatever kind."""

from _job import train_models
from _stage import params, run

import sys
from pathlib import Path

from _folds import refuse_cross_validation
from whywrong.data.rankings import Rankings
from whywrong.reranking.kinds import reranker_class
from whywrong.reranking.loading import write_record
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import Job


def main() -> None:
    section, name = sys.argv[1:]
    if section == "teachers":
        refuse_cross_validation(f"teachers.{name}")
    kind = reranker_class(params(f"{section}.{name}.kind", str))
    settings = params(f"{section}.{name}", kind.Settings)

    def train(data: TrainingData, candidates: Rankings, job: Job, folder: Path) -> None:
        folder.mkdir()
        write_record(folder, settings.kind, kind.train(settings, data, candidates, job, folder))

    train_models(section, name, settings.synthetic, settings.candidates, train)


if __name__ == "__main__":
    run(main)
