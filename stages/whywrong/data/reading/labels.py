"""Read verdicts from a reviewed sheet, from the review page's file, or from labelled questions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

import pandas as pd

from whywrong.data import schema
from whywrong.data.formulas import unescaped
from whywrong.data.reading import layouts
from whywrong.data.reading.columns import ColumnChoices, Layout, spelling
from whywrong.data.reading.pictures import tell_pictures_apart
from whywrong.data.reading.questions import (
    question_of,
    read_questions,
    warn_if_retyped,
)
from whywrong.data.reading.tables import Record, Source, Table, header_of, read_table, shown
from whywrong.data.schema import Row
from whywrong.data.verdicts import (
    NEW,
    NO_MISCONCEPTION,
    NONE,
    Origin,
    Verdict,
    added,
    answer_key,
    is_added,
)

_TEXTS = {
    "Question": "QuestionText",
    "CorrectAnswer": "CorrectAnswerText",
    "WrongAnswer": "WrongAnswerText",
}
"""The sheet's headings, and the columns that they stand for."""
_SHEET = Layout(
    ["Verdict"],
    [*dict.fromkeys([*_TEXTS, *_TEXTS.values(), *layouts.COMMON]), "Option", "QuestionId_Answer"],
)
ONE_TO_A_ROW = Layout(
    [*_TEXTS.values(), "MisconceptionId"],
    [
        *(column for column in layouts.COMMON if column != "QuestionText"),
        *("Option", "MisconceptionName", "Replaces"),
    ],
    lambda found, spellings: layouts.CONTEXT,
)


class Labelled(NamedTuple):
    """A wrong answer whose label is still as its file has it."""

    record: Record
    row: Row


class LabelReader:
    """Turns labels into ids, and adds to the bank the misconceptions that they bring."""

    def __init__(self, bank: pd.DataFrame) -> None:
        self.names = schema.names_by_id(bank) | {NONE: NO_MISCONCEPTION}
        self._entries = schema.records(bank)
        self._ids = schema.ids_by_label(bank)

    @property
    def bank(self) -> pd.DataFrame:
        return schema.misconceptions(self._entries)

    def read(self, sources: Iterable[Source], choices: ColumnChoices) -> list[Verdict]:
        return self.verdicts([each for source in sources for each in labelled(source, choices)])

    def verdicts(self, found: list[Labelled]) -> list[Verdict]:
        """One row may add a misconception that an earlier row names."""
        for record, row in found:
            if row["label"].casefold().startswith(NEW):
                if not row["label"][len(NEW) :].strip():
                    raise record.error(f"there is no name after {NEW}")
                self.add(row["label"][len(NEW) :])
            elif is_added(row["label"]) and record["MisconceptionName"]:
                self.add(record["MisconceptionName"])
        return [
            Verdict(
                answer_key(row),
                row | {"label": self._resolved(record, row["label"])},
                record.source,
                record.number,
                frozenset(map(self._origin, record["Replaces"].splitlines())),
            )
            for record, row in found
        ]

    def add(self, name: str) -> str:
        """The id of the misconception with this name, which joins the bank if it is not there."""
        if key := self._ids.get(schema.name_key(name)):
            return key
        entry = added(name)
        self._entries.append(entry)
        self.names[entry["id"]] = entry["name"]
        self._ids |= {entry["id"]: entry["id"], schema.name_key(name): entry["id"]}
        return entry["id"]

    def id_of(self, label: str) -> str:
        """Empty if the bank has no such misconception."""
        if label.casefold() == NONE:
            return NONE
        if label.casefold().startswith(NEW):
            return self._ids.get(schema.name_key(label[len(NEW) :]), "")
        return schema.label_id(label, self._ids)

    def _origin(self, line: str) -> Origin:
        file, _, label = line.partition(": ")
        return file, self.id_of(label)

    def _resolved(self, record: Record, label: str) -> str:
        """A name beside an id shows whether the id still means what the reviewer chose."""
        key, name = self.id_of(label), record["MisconceptionName"]
        if key == NONE or (key and not name):
            return key
        if key and schema.name_key(name) == schema.name_key(self.names[key]):
            return key
        named = self._ids.get(schema.name_key(name), "") if name else ""
        if named and (not key or is_added(label) or re.fullmatch(r"M\d+", label)):
            return named  # Ids such as M1 change when a bank without ids is reordered.
        if key:
            raise record.error(
                f"the id {label} is {self.names[key]!r} in this bank, but {name[:200]!r} here. "
                "If the id is right, clear the name. If the name is right, give it as the label"
            )
        close = get_close_matches((name or label)[:200], self.names.values(), 1, 0.8)
        raise record.error(
            f"unknown label {label[:200]!r}: the bank has no such id or name. "
            + "".join(f"Is it {each!r}? " for each in close)
            + f"To add a misconception, write {NEW} before its name"
        )


def labelled(source: Source, choices: ColumnChoices) -> Iterator[Labelled]:
    sheet = header_of(source, _SHEET, choices)
    # In another layout, a Verdict column is the user's own.
    if sheet.has("Verdict") and (sheet.has("WrongAnswer") or sheet.has("WrongAnswerText")):
        yield from labelled_records(_sheet(source, choices), "Verdict")
    elif all(map(header_of(source, ONE_TO_A_ROW, choices).has, ONE_TO_A_ROW.required)):
        yield from labelled_records(read_table(source, ONE_TO_A_ROW, choices), "MisconceptionId")
    else:
        read = read_questions(source, need_labels=True, choices=choices)
        positions = {spelling(heading): at for at, heading in enumerate(read.table.header.raw)}
        for (record, column), row in zip(read.places, schema.records(read.rows), strict=True):
            if row["label"]:
                at = positions.get(spelling(name_column(column)))
                name = "" if at is None else unescaped(shown(record.at(at)))
                record = replace(record, cells=record.cells | {"MisconceptionName": name})
                yield Labelled(record, row | {"label": unescaped(row["label"])})


def name_column(label_column: str) -> str:
    """An export has one beside each id."""
    return label_column.removesuffix("Id") + "Name"


def labelled_records(table: Table, column: str) -> Iterator[Labelled]:
    """Such a file may gather rows from many others, so its ids need not be unique."""
    found, options = [], Counter[str]()
    for position, record in enumerate(table.records, 1):
        record = replace(record, cells={k: unescaped(v) for k, v in record.cells.items()})
        if record.id(column):
            for name in _TEXTS.values():
                record.filled(name)
        elif not record["QuestionText"]:
            continue
        question, _, option = record["QuestionId_Answer"].rpartition("_")
        row = dict.fromkeys(schema.DISTRACTOR_COLUMNS, "")
        row |= question_of(record, question or f"row{position}")
        options[row["question_id"]] += 1
        row |= {
            "option": option or record["Option"].upper() or str(options[row["question_id"]]),
            "correct": record["CorrectAnswerText"],
            "wrong": record["WrongAnswerText"],
            "label": record.id(column),
        }
        found.append(Labelled(record, row))
    tell_pictures_apart([row for _, row in found], [record for record, _ in found])
    for each in (each for each in found if each.row["label"]):
        warn_if_retyped(*each)
        yield each


def _sheet(source: Source, choices: ColumnChoices) -> Table:
    table = read_table(source, _SHEET, choices)
    for heading, column in _TEXTS.items():
        if not table.has(column) or (table.has("QuestionId_Answer") and table.has(heading)):
            table.require(heading)
            for record in table.records:
                record.cells[column] = record[heading]
    return table
