"""Split questions into train, tune and validation, keeping groups and copies on one side."""

import logging
from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from whywrong.data.copies import copy_groups, linked
from whywrong.data.cross_validation import NO_FOLD
from whywrong.data.rankings import Array
from whywrong.data.sampling import stable_hash
from whywrong.errors import InputError
from whywrong.settings import Settings

log = logging.getLogger(__name__)


class SplitSettings(Settings):
    by: Literal["construct", "question", "subject"] = "construct"
    """construct, question or subject: a group never straddles two splits."""
    folds: int = Field(7, ge=2)
    """Validation is one fold."""
    fold: int = Field(0, ge=0)
    tune_share: float = Field(0.1, gt=0, lt=1)
    """Weights are fitted on this share of the questions."""
    full_fit: bool = False
    """true trains on the validation fold too, and reports on tune."""
    cross_validate_below: int = Field(0, ge=0)
    """With fewer tune rows than this, cross-validate on all labelled rows. 0 never does."""
    inner_folds: int = Field(4, ge=2)
    """The folds of that cross-validation. Each costs one more training of every model."""
    seed: int = 0

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.fold >= self.folds:
            raise ValueError(f"fold is {self.fold}, but the folds are 0 to {self.folds - 1}")
        if self.tune_share + 1 / self.folds >= 1:
            raise ValueError("tune_share and the validation fold leave nothing to train on")
        return self


def assign_splits(rows: pd.DataFrame, settings: SplitSettings) -> pd.DataFrame:
    """The labelled and test rows, each with its split. The labels' values play no part.

    If tune would be too small, every labelled row is a tune row, and there is a column `fold`.
    """
    test, rows = rows[rows["split"] == "test"], rows[rows["split"] != "test"]
    middles = _places(rows, settings.by, settings.seed)
    place = (middles - settings.fold / settings.folds) % 1
    split = pd.Series("train", index=place.index)
    split[place < 1 / settings.folds + settings.tune_share] = "tune"
    split[place < 1 / settings.folds] = "train" if settings.full_fit else "validation"
    labelled = rows[rows["label"] != ""].assign(split=split)

    if (split == "tune").sum() < settings.cross_validate_below:
        labelled = labelled.assign(split="tune", fold=_inner_folds(rows, middles, settings))
        return pd.concat([labelled, test.assign(fold=NO_FOLD)], ignore_index=True)
    for name in ["train", "tune"] + ["validation"] * (not settings.full_fit):
        if not (split == name).any():
            raise InputError(
                f"the {name} split is empty: the labelled questions form {middles.nunique()} "
                f"{settings.by} groups. Label more, or change split.by, split.tune_share or "
                "split.cross_validate_below"
            )
    return pd.concat([labelled, test], ignore_index=True)


def _places(rows: pd.DataFrame, by: str, seed: int) -> "pd.Series[float]":
    """Each labelled row's place on a ring, from 0 to 1.

    Groups lie on it in hashed order, each as wide as its share of the questions. Shares come out
    even, and adding questions moves only the groups at a border.
    """
    labelled = rows["label"] != ""
    groups = _groups(rows, by)[labelled]
    leaders = _joined_by_copies(groups, copy_groups(rows)[labelled.to_numpy()], seed)
    sizes = rows.loc[labelled, "question_id"].groupby(groups).nunique()
    sizes = sizes.loc[sorted(sizes.index, key=lambda group: stable_hash(seed, group))]
    return leaders.map((sizes.cumsum() - sizes / 2) / sizes.sum()).astype(float)


def _inner_folds(
    rows: pd.DataFrame, places: "pd.Series[float]", settings: SplitSettings
) -> "pd.Series[int]":
    """Equal arcs of the ring. Groups that would leave one of them empty give way to questions."""
    count = settings.inner_folds
    folds = (places * count).astype(int)
    if folds.nunique() < count and settings.by != "question":
        log.warning(f"too few {settings.by} groups for {count} folds; grouping by question instead")
        folds = (_places(rows, "question", settings.seed) * count).astype(int)
    if folds.nunique() < 2:
        raise InputError("the labelled questions are too few, or too alike, to split. Label more")
    return folds


def _groups(rows: pd.DataFrame, by: str) -> "pd.Series[str]":
    own = "question " + rows["question_id"]
    if by == "question":
        return own
    ids, names = rows[f"{by}_id"], rows[by]
    id_of_name = ids[(ids != "") & (names != "")].groupby(names).first()
    groups = ids.where(ids != "", names.map(id_of_name).astype("str").fillna(names))
    if lone := own[groups == ""].nunique():
        log.warning(f"{lone} questions have no {by}; each is a group of its own in the split")
    return groups.where(groups != "", own)


def _joined_by_copies(groups: "pd.Series[str]", copies: Array, seed: int) -> "pd.Series[str]":
    """Groups that hold copies of one question all go where one of them, picked at random, goes."""
    codes, names = pd.factorize(groups)
    first = pd.Series(codes).groupby(copies).transform("first")
    family = linked(list(zip(codes, first, strict=True)), len(names))
    drawn = sorted(range(len(names)), key=lambda code: stable_hash(seed, "copies", names[code]))
    leader = {family[code]: names[code] for code in drawn}
    return pd.Series([leader[family[code]] for code in codes], index=groups.index, dtype="str")
