"""The labelled answers that show how the labellers use each misconception."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from whywrong.data.rankings import Array
from whywrong.data.schema import Row, records
from whywrong.data.text import plain
from whywrong.data.wording import Terms, wording
from whywrong.llm.entries import one_line

_QUESTION_CHARACTERS, _ANSWER_CHARACTERS = 240, 80


class Examples:
    def __init__(self, table: pd.DataFrame) -> None:
        """`table` has the columns question, correct, wrong and name."""
        self._rows = records(table)
        self._of_name = {name: np.asarray(at) for name, at in table.groupby("name").indices.items()}
        self._line = cache(lambda at: _line(self._rows[at]))

    def __len__(self) -> int:
        return len(self._rows)

    def likeness(self, rows: Sequence[Row]) -> Array:
        """[rows, examples]: cosines of their wording, and minus one within a row's own question."""
        vectorizer, index, questions = self._index
        cosines = (vectorizer.transform(map(_text, rows)) @ index).toarray().round(9)
        for found, row in zip(cosines, rows, strict=True):
            found[questions.get(wording(row["question"]), [])] = -1
        return cosines

    def lines(self, name: str, likeness: Array, count: int) -> str:
        """A candidate with its usage count, and its closest examples from different questions."""
        own = self._of_name.get(name, np.empty(0, int))
        own = own[likeness[own] >= 0]
        shown: dict[str, int] = {}
        for at in own[np.argsort(-likeness[own], kind="stable")]:
            if len(shown) == count:
                break
            shown.setdefault(self._rows[at]["question"], at)
        return "\n".join([f"{one_line(name)} [{len(own)}]", *map(self._line, shown.values())])

    @cached_property
    def _index(self) -> tuple[Any, Any, dict[Any, Any]]:
        vectorizer = Terms().vectorizer("words")
        index = vectorizer.fit_transform(map(_text, self._rows)).T.tocsr()
        questions = pd.Series([wording(row["question"]) for row in self._rows])
        return vectorizer, index, questions.groupby(questions).indices


def _text(row: Row) -> str:
    return " | ".join(plain(row[name]) for name in ("question", "correct", "wrong"))


def _line(row: Row) -> str:
    answers = (one_line(plain(row[name]), _ANSWER_CHARACTERS) for name in ("correct", "wrong"))
    return "  - " + " | ".join([one_line(plain(row["question"]), _QUESTION_CHARACTERS), *answers])
