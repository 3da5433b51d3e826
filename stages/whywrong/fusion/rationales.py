"""Rows with a rationale and rows without are fitted apart, and each row gets its own kind's fit."""

from collections.abc import Callable
from typing import TypeVar

import pandas as pd

from whywrong.data.queries import by_rationale

T = TypeVar("T")

ANSWER = ["question_id", "option"]
"""The columns that a row shares with its rationale-free copy."""


def fit_each_kind(fit: Callable[[pd.DataFrame], T], tune: pd.DataFrame) -> tuple[T, T]:
    """The fit for rows with a rationale, and that for rows without.

    A row and its copy are one piece of evidence, so a fit gets only one of the two.
    """
    with_one, without = by_rationale(tune)
    return (
        fit(with_one.drop_duplicates(ANSWER, keep="first")),
        fit(without.drop_duplicates(ANSWER, keep="last")),  # Copies come after their rows.
    )
