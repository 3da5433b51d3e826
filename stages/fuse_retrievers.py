"""Combine the retrievers, at weights fitted on tune unless params give them."""

from _stage import params, run

from functools import partial

from _rows import queries_and_tune
from whywrong.data.rankings import Rankings
from whywrong.files import write_json
from whywrong.fusion.ensemble import Ensemble, combine, combine_rows, fit_weights
from whywrong.fusion.rationales import fit_each_kind


def main() -> None:
    names = [*params("retrievers", dict), *params("lexical", dict)]
    queries, train = (
        {name: Rankings.read(f"data/retrieved/{name}/{part}.parquet") for name in names}
        for part in ("queries", "train")
    )
    rows, tune = queries_and_tune()
    settings = params("ensemble", Ensemble)
    if settings.weights == "fit":
        weights, no_rationale = fit_each_kind(partial(fit_weights, queries), tune)
    else:
        weights = no_rationale = settings.weights
    combine_rows(rows, queries, weights, no_rationale).write("data/rankings/ensemble.parquet")
    combine(train, weights).write("data/candidates/ensemble.parquet")
    write_json("models/weights/ensemble.json", weights)
    write_json(
        "models/weights/ensemble.no_rationale.json",
        None if no_rationale == weights else no_rationale,
    )


if __name__ == "__main__":
    run(main)
