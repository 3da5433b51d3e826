"""A wrong answer's result as JSON, for `diagnose --json`, a .jsonl output and the API alike."""

from collections.abc import Mapping

import pandas as pd
from pydantic import BaseModel, ConfigDict

from whywrong.tagging.flags import flags, with_label_ids
from whywrong.tagging.tags import Remark, Tags

TOP = 5


class Guess(BaseModel):
    id: str
    name: str
    probability: float


class Result(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    diagnoses: list[Guess]
    """Best first. There are none for a wrong answer that is the same as the correct one."""
    confirmed: bool
    """Whether the one diagnosis is a person's verdict. Its id is `none` if nothing fits."""
    needs_review: bool
    notes: list[str]
    """Why the result cannot be taken at face value."""
    account: str
    """With a strong model, what it thinks the pupil did."""
    proposal: str
    """Its name for a misconception that the bank lacks, if it found none to fit."""


def results(
    rows: pd.DataFrame,
    tags: Tags,
    bank: pd.DataFrame,
    names: Mapping[str, str],
    top: int,
    precision: float,
) -> list[Result]:
    flagged = flags(with_label_ids(rows, bank), tags, bank, precision)
    remarks = zip(tags.remarks or [Remark()] * len(rows), tags.confirmed, strict=True)
    return [
        Result(
            diagnoses=[
                Guess(id=key, name=names[key], probability=chance)
                for key, chance in ([] if flagged.unranked[row] else tags.leaders(row, top))
            ],
            confirmed=confirmed,
            needs_review=flagged.needs_review[row],
            notes=flagged.notes[row],
            account=remark.account,
            proposal=remark.proposal,
        )
        for row, (remark, confirmed) in enumerate(remarks)
    ]
