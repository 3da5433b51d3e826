"""Apply one step's scores, at a weight fitted on tune unless params give it."""

from _stage import params, run

import sys

import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.files import write_json
from whywrong.fusion.weights import fit_weight, fuse
from whywrong.reranking.steps import Step


def main() -> None:
    name = sys.argv[1]
    step = params(f"steps.{name}", Step)
    incoming = Rankings.read(f"data/rankings/{step.after}.parquet")
    scores = Rankings.read(f"data/scores/{name}.parquet")
    weight = step.weight
    if weight == "fit":
        weight = fit_weight(
            incoming, scores, step.first, pd.read_parquet("data/split/tune.parquet")
        )
    fuse(incoming, scores, step.first, weight).write(f"data/rankings/{name}.parquet")
    fuse(incoming, scores, step.first, "replace").write(f"data/rankings/{name}.alone.parquet")
    write_json(f"models/weights/{name}.json", {name: weight})


if __name__ == "__main__":
    run(main)
