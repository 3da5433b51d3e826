"""How a stage takes part in cross-validation. Where that does not apply, it has just one model."""

from collections.abc import Callable
from functools import cache

import pandas as pd

from whywrong.data.cross_validation import CrossValidation, join_candidates
from whywrong.data.rankings import Rankings, stack
from whywrong.errors import InputError
from whywrong.files import read_json


@cache
def folds() -> CrossValidation:
    return CrossValidation(read_json("data/split/folds.json"))


def refuse_cross_validation(key: str) -> None:
    """For a model that would pass a row's label on to the fold model that ranks that row."""
    if folds().applies:
        raise InputError(
            f"{key} learns from every label, which would leak into the cross-validated scores; "
            "remove it, or set split.cross_validate_below to 0"
        )


def write_search(
    name: str, search: Callable[[int | None, list[pd.DataFrame]], list[Rankings]]
) -> None:
    """Each of a retriever's models ranks the queries that it did not see, and its training rows."""
    queries = pd.read_parquet("data/explained/queries.parquet")
    train = pd.read_parquet("data/training_rows.parquet")
    found = {
        fold: search(
            fold, [queries[folds().ranked_by(queries, fold)], folds().without(train, fold)]
        )
        for fold in folds().models
    }
    ranked = stack([own for own, _ in found.values()]).select(queries["id"])
    ranked.write(f"data/retrieved/{name}/queries.parquet")
    candidates = join_candidates({fold: mined for fold, (_, mined) in found.items()})
    candidates.write(f"data/retrieved/{name}/train.parquet")
    candidates.write(f"data/candidates/{name}.parquet")
