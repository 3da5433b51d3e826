"""Apply one step's scores, at weights fitted on tune unless params give one."""

from _stage import params, run

import sys

from _rows import queries_and_tune
from whywrong.data.rankings import Rankings
from whywrong.files import write_json
from whywrong.fusion.weights import fit_step_weights, fuse, fuse_rows
from whywrong.reranking.steps import Step, StepWeights


def main() -> None:
    name = sys.argv[1]
    step = params(f"steps.{name}", Step)
    incoming = Rankings.read(f"data/rankings/{step.after}.parquet")
    scores = Rankings.read(f"data/scores/{name}.parquet")
    rows, tune = queries_and_tune()
    if step.weight == "fit":
        weights = fit_step_weights(incoming, scores, step.first, tune)
    else:
        weights = StepWeights(weight=step.weight)
    fuse_rows(rows, incoming, scores, step.first, weights).write(f"data/rankings/{name}.parquet")
    fuse(incoming, scores, step.first, "replace").write(f"data/rankings/{name}.alone.parquet")
    write_json(f"models/weights/{name}.json", weights.model_dump())


if __name__ == "__main__":
    run(main)
