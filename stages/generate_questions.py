"""Write and check one generation of synthetic questions."""

from _client import open_client
from _stage import params, run

import json
import sys
from pathlib import Path

import pandas as pd

from _folds import folds
from whywrong.data.splits import SplitSettings
from whywrong.data.synthetic import Pool
from whywrong.files import read_json, write_json
from whywrong.llm.settings import Role
from whywrong.synthesis.generation import QuestionGenerator, Sources
from whywrong.synthesis.settings import Curation, Generation, Judging, Solving, Writing

INNER = {"cross_validate_below", "inner_folds"}  # They hold out no row that a writer was shown.


def main() -> None:
    name = sys.argv[1]
    settings = params(f"generations.{name}", Generation)
    sources = Sources(
        bank=pd.read_parquet("data/tables/misconceptions.parquet"),
        real=pd.read_parquet("data/split/train.parquet"),
        held_out=pd.read_parquet("data/split/queries.parquet"),
        earlier=Pool.read(Path("data/synthetic", settings.after)),
        clusters=read_json(f"models/clusters/{settings.clusters}.json")
        if settings.clusters
        else [],
        split=json.dumps(params("split", SplitSettings).model_dump(exclude=INNER), sort_keys=True),
        shows_real=not folds().applies,
    )
    with open_client() as client:
        generator = QuestionGenerator(
            client,
            writer=params("roles.writer", Role),
            solver=params("roles.solver", Role),
            judge=params("roles.judge", Role),
            reasoner=params("roles.reasoner", Role),
            judging=params("judging", Judging),
            curation=params("curation", Curation),
            writing=params("writing", Writing),
            solving=params("solving", Solving),
        )
        funnel, pool = generator.generate(name, settings, sources)
    pool.write(Path("data/synthetic", name))
    metrics = funnel.metrics(sources.bank) | funnel.efficiency(client.cost) | client.dropped
    write_json(f"metrics/teacher/generations/{name}.json", metrics)


if __name__ == "__main__":
    run(main)
