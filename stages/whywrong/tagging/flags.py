"""Which tags a person should look at, and why."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whywrong.data.notes import SAME, notes
from whywrong.data.rankings import Array, Rankings
from whywrong.data.schema import Row, ids_by_label, label_id, records
from whywrong.data.verdicts import NONE
from whywrong.tagging.tags import FAILED, Remark, Tags

DOUBT = 100
"""A given label is doubted when the first guess is this many times as likely."""


@dataclass(frozen=True)
class Flags:
    """Each has an entry for each row."""

    notes: list[list[str]]
    unranked: Array
    """Whether the wrong answer is the same as the correct one, so its ranking means nothing."""
    doubted: Array
    needs_review: Array


def with_label_ids(rows: pd.DataFrame, bank: pd.DataFrame) -> pd.DataFrame:
    """A file's own labels may be names. One that the bank lacks stays as it is."""
    if (rows["label"] == "").all():
        return rows
    id_of = ids_by_label(bank)
    return rows.assign(label=[label_id(label, id_of) or label for label in rows["label"]])


def all_notes(row: Row, remark: Remark, conflict: str) -> list[str]:
    """On the wrong answer itself, on the strong model's reply, and on its verdicts."""
    conflicting = [f"Its verdicts conflict: {conflict}."] * bool(conflict)
    return notes(row) + [FAILED] * remark.failed + conflicting


def flags(rows: pd.DataFrame, tags: Tags, bank: pd.DataFrame, precision: float) -> Flags:
    """`rows` are from `with_label_ids`."""
    remarks, confirmed = tags.remarks or [Remark()] * len(rows), tags.confirmed
    conflicts = tags.learned.conflicts if tags.learned else [""] * len(rows)
    noted = [all_notes(*each) for each in zip(records(rows), remarks, conflicts, strict=True)]
    doubted = _doubted(rows, tags.rankings, bank)
    unsure = ~tags.sure(rows, precision) | np.array(list(map(bool, noted))) | doubted
    unranked = np.array([SAME in own for own in noted]) & ~confirmed
    return Flags(noted, unranked, doubted, unsure & ~confirmed)


def _doubted(rows: pd.DataFrame, rankings: Rankings, bank: pd.DataFrame) -> Array:
    """An unlisted label is at most as likely as the last listed one."""
    given = ~rows["label"].isin(["", NONE]).to_numpy()
    if not given.any():
        return given
    rankings = rankings.select(rows["id"])
    places = np.minimum(rankings.ranks(rows), rankings.log_probs.shape[1]).astype(int) - 1
    gaps = rankings.log_probs[:, 0] - rankings.log_probs[np.arange(len(rows)), places]
    return given & (~rows["label"].isin(bank["id"]).to_numpy() | (gaps >= np.log(DOUBT)))
