"""Gather the fitted cascade, calibrate it on tune, and rank every held-out row with it."""

from _stage import params, run

from itertools import takewhile

import pandas as pd

from _folds import folds
from _rows import queries_and_tune
from whywrong.data.rankings import Rankings
from whywrong.files import read_json, write_json
from whywrong.fusion.calibrating import CalibrationSettings, fit_calibration
from whywrong.fusion.cascade import Asking, Cascade
from whywrong.llm.settings import Ranker
from whywrong.reranking.steps import FINAL, START, FittedStep, Step, in_order


def main() -> None:
    queries, tune = queries_and_tune()
    seen = folds().seen(pd.read_parquet("data/split/train.parquet"))
    given = params("steps", dict[str, Step])
    steps = [
        FittedStep(
            **given[name].model_dump(exclude={"after", "weight"}),
            **read_json(f"models/weights/{name}.json"),
            name=name,
        )
        for name in in_order(given)
    ]
    steps = [step for step in steps if step.is_used or step.ask]
    used = [step for step in steps if step.is_used]
    weights = read_json(f"models/weights/{START}.json")
    no_rationale = read_json(f"models/weights/{START}.no_rationale.json") or weights
    names = [name for name in weights if weights[name] or no_rationale[name]]
    cascade = Cascade(
        weights={name: weights[name] for name in names},
        weights_no_rationale={name: no_rationale[name] for name in names},
        steps=list(takewhile(lambda step: not step.ask, used)),
    )
    retrieved = {
        name: Rankings.read(f"data/retrieved/{name}/queries.parquet") for name in cascade.weights
    }
    scores = {step.name: Rankings.read(f"data/scores/{step.name}.parquet") for step in used}

    def score(step: FittedStep, *_: object) -> Rankings:
        return scores[step.name]

    settings, test = params("calibration", CalibrationSettings), queries.query("split == 'test'")
    local = cascade.local(queries, retrieved, score)
    calibration = fit_calibration(settings, local, tune, test, seen)
    cascade = cascade.model_copy(update={"calibration": calibration})
    if later := [step for step in steps if step not in cascade.steps]:
        asking = Asking(ranker=params("roles.ranker", Ranker), steps=later)
        if used != cascade.steps:
            asked = cascade.model_copy(update={"asking": asking}).finish(
                queries, local, score, seen
            )
            calibration = fit_calibration(settings, asked, tune, test, seen)
        asking = asking.model_copy(update={"calibration": calibration})
        cascade = cascade.model_copy(update={"asking": asking})
    cascade.finish(queries, local, score, seen).write(f"data/{FINAL}.parquet")
    write_json("models/calibration.json", calibration.model_dump())
    write_json("models/cascade.json", cascade.model_dump())


if __name__ == "__main__":
    run(main)
