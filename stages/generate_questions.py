"""Write and check one generation of synthetic questions."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.corpus.synthetic import Pool
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.support.errors import run
from whywrong.support.files import read_json, write_json
from whywrong.support.params import read_params
from whywrong.teacher.generation import Materials, Workshop
from whywrong.teacher.settings import Curation, Generation, Judging


def main() -> None:
    name = sys.argv[1]
    settings = read_params(f"generations.{name}", Generation)
    materials = Materials(
        bank=pd.read_parquet("data/tables/misconceptions.parquet"),
        real=pd.read_parquet("data/split/train.parquet"),
        held_out=pd.read_parquet("data/split/queries.parquet"),
        earlier=Pool.read(Path("data/synthetic", settings.after)),
        clusters=read_json(f"models/clusters/{settings.clusters}.json")
        if settings.clusters
        else [],
    )
    with Client.from_params() as client:
        workshop = Workshop(
            client,
            writer=read_params("roles.writer", Role),
            solver=read_params("roles.solver", Role),
            judge=read_params("roles.judge", Role),
            reasoner=read_params("roles.reasoner", Role),
            judging=read_params("judging", Judging),
            curation=read_params("curation", Curation),
        )
        funnel, pool = workshop.generate(name, settings, materials)
    pool.write(Path("data/synthetic", name))
    write_json(
        f"metrics/teacher/generations/{name}.json", funnel.metrics(materials.bank) | client.dropped
    )


if __name__ == "__main__":
    run(main)
