"""Test the unseen adjustment on validation rows resampled to several shares of unseen labels.

Run it in a project's folder, after `dvc repro`. Everything is fitted on tune, as in the graph.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from whywrong.data.metrics import measure
from whywrong.data.queries import with_labels
from whywrong.data.rankings import Rankings
from whywrong.fusion.calibrating import CalibrationSettings, fit_calibration
from whywrong.project.params import read_params
from whywrong.reranking.steps import START, in_order

DRAWS, ROWS = 20, 400


def main():
    train, tune, validation = (
        pd.read_parquet(f"data/split/{name}.parquet") for name in ("train", "tune", "validation")
    )
    queries = pd.read_parquet("data/explained/queries.parquet")
    tune, validation = (
        with_labels(queries, tune),
        with_labels(queries, validation)[: len(validation)],
    )
    last = [START, *in_order(read_params(Path("params.yaml")).steps)][-1]
    rankings, seen = Rankings.read(f"data/rankings/{last}.parquet"), set(train["label"])
    known, rng = validation["label"].isin(seen), np.random.default_rng(0)
    print("| Unseen | Off | Factor 0.40 | Stated | Estimated | The estimate |\n" + "|---" * 6 + "|")
    for share in (0.25, 0.5, 0.75):
        found = []
        for _ in range(DRAWS):
            groups = (validation[~known], share), (validation[known], 1 - share)
            rows = pd.concat(
                g.sample(round(p * ROWS), replace=True, random_state=rng) for g, p in groups
            )
            scores = []
            for unseen_share, factor in ((None, 1), (None, 0.4), (share, 1), ("test", 1)):
                settings = CalibrationSettings(
                    unseen_share=unseen_share, seen_factor=factor, coverage=0.8
                )
                calibration = fit_calibration(settings, rankings, tune, rows.assign(label=""), seen)
                adjusted = calibration.apply(rankings, rows.drop_duplicates("id"), seen)
                scores.append(measure(adjusted, rows, seen)["map25"])
            found.append([*scores, calibration.unseen_share])
        print(f"| {share:.0%} | " + " | ".join(f"{x:.3f}" for x in np.mean(found, axis=0)) + " |")


if __name__ == "__main__":
    main()
