"""Adjust the last ranking for unseen labels and calibrate it, as fitted on tune."""

import pandas as pd

from whywrong.data.queries import with_labels
from whywrong.data.rankings import Rankings
from whywrong.errors import run
from whywrong.files import write_json
from whywrong.fusion.calibrating import CalibrationSettings, fit_calibration
from whywrong.reranking.steps import FINAL, Step, last_ranking
from whywrong.settings import read_params


def main() -> None:
    queries = pd.read_parquet("data/explained/queries.parquet")
    tune = with_labels(queries, pd.read_parquet("data/split/tune.parquet"))
    seen = set(pd.read_parquet("data/split/train.parquet")["label"])
    last = last_ranking(read_params("steps", dict[str, Step]))
    rankings = Rankings.read(f"data/rankings/{last}.parquet")
    settings = read_params("calibration", CalibrationSettings)
    calibration = fit_calibration(settings, rankings, tune, queries.query("split == 'test'"), seen)
    calibration.apply(rankings, queries, seen).write(f"data/{FINAL}.parquet")
    write_json("models/calibration.json", calibration.model_dump())


if __name__ == "__main__":
    run(main)
