"""Combine the retrievers, at weights fitted on tune unless params give them."""

from _stage import params, run

from functools import partial

from _folds import folds
from _rows import queries_and_tune
from whywrong.data.cross_validation import candidates_for, join_candidates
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
        fit = partial(fit_weights, queries, untrained=settings.untrained)
        weights, no_rationale = fit_each_kind(fit, tune)
        unfitted = dict.fromkeys(names, 1 / len(names))
    else:
        weights = no_rationale = unfitted = settings.weights
    combine_rows(rows, queries, weights, no_rationale).write("data/rankings/ensemble.parquet")
    # Fitted weights depend on every fold's labels, so a fold model's candidates do not use them.
    candidates = {
        fold: combine(
            {name: candidates_for(part, fold) for name, part in train.items()},
            weights if fold is None else unfitted,
        )
        for fold in folds().models
    }
    join_candidates(candidates).write("data/candidates/ensemble.parquet")
    write_json("models/weights/ensemble.json", weights)
    write_json(
        "models/weights/ensemble.no_rationale.json",
        None if no_rationale == weights else no_rationale,
    )


if __name__ == "__main__":
    run(main)
