"""The questions, banks and labels that a `Diagnoser` is given, as paths, DataFrames or lists."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.notes import is_the_correct_one
from whywrong.data.reading.bank import read_bank
from whywrong.data.reading.columns import ColumnChoices
from whywrong.data.reading.grids import cell_text
from whywrong.data.reading.limits import MAX_CELL_CHARACTERS
from whywrong.data.reading.questions import Questions, attach_rationales, read_questions
from whywrong.data.reading.tables import Source, shown
from whywrong.data.schema import Row
from whywrong.errors import InputError
from whywrong.tagging.labels import Labels

Table = str | Path | pd.DataFrame
Bank = Table | list[str]
Columns = Mapping[str, str | list[str]] | ColumnChoices | None
"""For our names of columns, the headings that a file has instead."""
LabelFiles = Table | Sequence[Table]

_NEEDED = {"question": "question", "correct": "correct answer", "wrong": "wrong answer"}


class BadField(InputError):
    """A fault in one text of a single wrong answer."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"the {_NEEDED.get(field, field)} {cause}")
        self.field = field


def read_answers(
    questions: Table, rationales: str | Path | None = None, columns: Columns = None
) -> Questions:
    with choosing(columns) as choices:
        found = read_questions(_source(questions), choices=choices)
    if rationales:
        return replace(found, rows=attach_rationales(found.rows, Path(rationales)))
    return found


def read_labels(
    bank: pd.DataFrame, labels: LabelFiles | None, choices: ColumnChoices
) -> Labels | None:
    if labels is None:
        return None
    return Labels(bank, map(_source, [labels] if isinstance(labels, Table) else labels), choices)


def single_answer(
    question: str, correct: str, wrong: str, subject: str, construct: str, rationale: str
) -> Row:
    """Cleaned as a file's cells are."""
    texts = {
        "question": question,
        "correct": correct,
        "wrong": wrong,
        "subject": subject,
        "construct": construct,
        "rationale": rationale,
    }
    row = {name: shown(cell_text(text)) for name, text in texts.items()}
    for name, text in row.items():
        if not text and name in _NEEDED:
            raise BadField(name, "is empty")
        if len(text) > MAX_CELL_CHARACTERS:
            raise BadField(name, f"is over the limit of {MAX_CELL_CHARACTERS:,} characters")
    return row | {"id": "row1_1", "question_id": "row1", "option": "1", "source": "real"}


def check_differs(row: Row) -> None:
    if is_the_correct_one(row):
        raise BadField("wrong", "is the same as the correct one")


def read_misconceptions(bank: Bank, choices: ColumnChoices) -> pd.DataFrame:
    source = pd.DataFrame(bank, dtype=object) if isinstance(bank, list) else _source(bank)
    return read_bank(source, choices=choices)


@contextmanager
def choosing(columns: Columns) -> Iterator[ColumnChoices]:
    """Whoever gives one `ColumnChoices` for several files checks it after the last."""
    choices = columns if isinstance(columns, ColumnChoices) else ColumnChoices(columns)
    yield choices
    if choices is not columns:
        choices.check_used()


def _source(table: Table) -> Source:
    return table if isinstance(table, pd.DataFrame) else Path(table)


def with_explanations(bank: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Carry explanations over by name. An id means nothing from one bank to another."""
    entries, known = schema.records(bank), schema.records(own)
    by_name = {entry["name"]: entry["explanation"] for entry in reversed(known)}
    for entry in entries:
        entry["explanation"] = entry["explanation"] or by_name.get(entry["name"], "")
    return schema.misconceptions(entries)
