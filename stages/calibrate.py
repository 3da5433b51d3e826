"""Gather the fitted cascade, calibrate it on tune, and rank every held-out row with it."""

from _stage import params, run

import pandas as pd

from whywrong.data.queries import with_labels
from whywrong.data.rankings import Rankings
from whywrong.files import read_json, write_json
from whywrong.fusion.calibrating import CalibrationSettings, fit_calibration
from whywrong.fusion.cascade import Cascade
from whywrong.reranking.steps import FINAL, START, FittedStep, Step, in_order


def main() -> None:
    queries = pd.read_parquet("data/explained/queries.parquet")
    tune = with_labels(queries, pd.read_parquet("data/split/tune.parquet"))
    seen = set(pd.read_parquet("data/split/train.parquet")["label"])
    steps = params("steps", dict[str, Step])
    cascade = Cascade(
        weights={name: w for name, w in read_json(f"models/weights/{START}.json").items() if w},
        steps=[
            FittedStep(
                **steps[name].model_dump(exclude={"after", "weight"}), name=name, weight=weight
            )
            for name in in_order(steps)
            if (weight := read_json(f"models/weights/{name}.json")[name])
        ],
    )
    retrieved = {
        name: Rankings.read(f"data/retrieved/{name}/queries.parquet") for name in cascade.weights
    }
    scores = {
        step.name: Rankings.read(f"data/scores/{step.name}.parquet") for step in cascade.steps
    }

    def rank(cascade: Cascade) -> Rankings:
        return cascade.rank(queries, retrieved, lambda step, *_: scores[step.name], seen)

    settings, test = params("calibration", CalibrationSettings), queries.query("split == 'test'")
    calibration = fit_calibration(settings, rank(cascade), tune, test, seen)
    cascade = cascade.model_copy(update={"calibration": calibration})
    rank(cascade).write(f"data/{FINAL}.parquet")
    write_json("models/calibration.json", calibration.model_dump())
    write_json("models/cascade.json", cascade.model_dump())


if __name__ == "__main__":
    run(main)
