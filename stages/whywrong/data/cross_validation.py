"""Cross-validation, for data too small to spare a tune split.

Every labelled row is both a training row and a tune row. Each model is trained once on all of them,
and once more without each fold. A tune row is ranked by the model that did not see it, and any
other row by the model that saw all. Throughout, a fold of None stands for that last model.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from whywrong.data.rankings import Array, Rankings, among, stack

NO_FOLD = -1
FOLD_MODELS = "folds"
"""The subfolder of a model's folder that holds its fold models."""

_WITHOUT = " without fold "  # In the ids of the training rows as a fold model ranked them.


@dataclass(frozen=True)
class CrossValidation:
    """With no questions it does not apply, and there is only the model that saw all."""

    fold_by_question: Mapping[str, int]

    @property
    def applies(self) -> bool:
        return bool(self.fold_by_question)

    @property
    def models(self) -> list[int | None]:
        return [None, *sorted(set(self.fold_by_question.values()))]

    def ranked_by(self, rows: pd.DataFrame, fold: int | None) -> Array:
        """The rows that this model ranks. Test and synthetic rows are in no fold."""
        folds = rows["question_id"].map(self.fold_by_question)
        folds = folds.where((rows["split"] != "test") & (rows["source"] == "real"))
        return (folds.isna() if fold is None else folds == fold).to_numpy()

    def without(self, rows: pd.DataFrame, fold: int | None) -> pd.DataFrame:
        """The rows that this model may learn from."""
        return rows if fold is None else rows[~self.ranked_by(rows, fold)]

    def rank(
        self, rows: pd.DataFrame, rank: Callable[[pd.DataFrame, int | None], Rankings]
    ) -> Rankings:
        """Each row's ranking from the model that did not see it."""
        parts = {fold: rows[self.ranked_by(rows, fold)] for fold in self.models}
        found = [rank(part, fold) for fold, part in parts.items() if len(part)]
        return stack(found).select(rows["id"])

    def seen(self, train: pd.DataFrame) -> "Seen":
        labels = {fold: set(self.without(train, fold)["label"]) for fold in self.models}
        return SeenByFold(self, labels) if self.applies else labels[None]


@dataclass(frozen=True)
class SeenByFold:
    folds: CrossValidation
    labels: Mapping[int | None, Collection[str]]


Seen = Collection[str] | SeenByFold
"""The labels of the real training rows: for each row, those of the model that ranked it."""


def are_seen(ids: Array, rows: pd.DataFrame, seen: Seen) -> Array:
    """Which of these misconceptions, [rows] or [rows, depth], are seen."""
    if not isinstance(seen, SeenByFold):
        return among(ids, seen)
    found = np.zeros(ids.shape, bool)
    for fold, labels in seen.labels.items():
        chosen = seen.folds.ranked_by(rows, fold)
        found[chosen] = among(ids[chosen], labels)
    return found


def has_seen_label(rows: pd.DataFrame, seen: Seen) -> Array:
    return are_seen(rows["label"].to_numpy(object), rows, seen)


def fold_folder(folder: Path, fold: int | None) -> Path:
    return folder if fold is None else folder / FOLD_MODELS / str(fold)


def join_candidates(by_fold: Mapping[int | None, Rankings]) -> Rankings:
    """Every model's rankings of its own training rows, as one table.

    A fold model must not learn from negatives that were mined with the help of its fold's labels.
    """
    return stack(
        [
            part if fold is None else replace(part, distractors=part.distractors + _ending(fold))
            for fold, part in by_fold.items()
        ]
    )


def candidates_for(joined: Rankings, fold: int | None) -> Rankings:
    """One model's part of that table."""
    if fold is None:
        return joined.select(key for key in joined.distractors if _WITHOUT not in key)
    part = joined.select(key for key in joined.distractors if key.endswith(_ending(fold)))
    ids = [key.removesuffix(_ending(fold)) for key in part.distractors]
    return replace(part, distractors=np.array(ids, object))


def _ending(fold: int) -> str:
    return f"{_WITHOUT}{fold}"
