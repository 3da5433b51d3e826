"""Combine the retrievers, at weights fitted on tune unless params give them."""

from _stage import params, run

import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.files import write_json
from whywrong.fusion.ensemble import Ensemble, combine, fit_weights


def main() -> None:
    names = [*params("retrievers", dict), *params("lexical", dict)]
    queries, train = (
        {name: Rankings.read(f"data/retrieved/{name}/{part}.parquet") for name in names}
        for part in ("queries", "train")
    )
    weights = params("ensemble", Ensemble).weights
    if weights == "fit":
        weights = fit_weights(queries, pd.read_parquet("data/split/tune.parquet"))
    combine(queries, weights).write("data/rankings/ensemble.parquet")
    combine(train, weights).write("data/candidates/ensemble.parquet")
    write_json("models/weights/ensemble.json", weights)


if __name__ == "__main__":
    run(main)
