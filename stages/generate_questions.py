"""Write and check one generation of synthetic questions."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.data.synthetic import Pool
from whywrong.errors import run
from whywrong.files import read_json, write_json
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.settings import read_params
from whywrong.synthesis.generation import QuestionGenerator, Sources
from whywrong.synthesis.settings import Curation, Generation, Judging


def main() -> None:
    name = sys.argv[1]
    settings = read_params(f"generations.{name}", Generation)
    sources = Sources(
        bank=pd.read_parquet("data/tables/misconceptions.parquet"),
        real=pd.read_parquet("data/split/train.parquet"),
        held_out=pd.read_parquet("data/split/queries.parquet"),
        earlier=Pool.read(Path("data/synthetic", settings.after)),
        clusters=read_json(f"models/clusters/{settings.clusters}.json")
        if settings.clusters
        else [],
    )
    with Client.from_params() as client:
        generator = QuestionGenerator(
            client,
            writer=read_params("roles.writer", Role),
            solver=read_params("roles.solver", Role),
            judge=read_params("roles.judge", Role),
            reasoner=read_params("roles.reasoner", Role),
            judging=read_params("judging", Judging),
            curation=read_params("curation", Curation),
        )
        funnel, pool = generator.generate(name, settings, sources)
    pool.write(Path("data/synthetic", name))
    write_json(
        f"metrics/teacher/generations/{name}.json", funnel.metrics(sources.bank) | client.dropped
    )


if __name__ == "__main__":
    run(main)
