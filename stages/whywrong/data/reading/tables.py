"""Find a table's header, and give each record a place that an error can name."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from whywrong.data.reading.columns import ColumnChoices, Layout, Match
from whywrong.data.reading.grids import Grid, grids
from whywrong.data.reading.limits import MAX_CELL_CHARACTERS, check_shape, check_size
from whywrong.data.reading.markup import as_shown
from whywrong.errors import InputError

Source = Path | pd.DataFrame
OnBadRow = Callable[[InputError], None]
"""Called with each faulty row's error. Unless it raises, the row is dropped."""

_HEADER_SEARCH_ROWS = 30
_NO_ID = {"NA", "NaN", "nan", "NULL"}
_UNSEEN = re.compile("[\0\u200b\ufeff\ufffe\uffff]")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Record:
    """One row. Columns go by their documented names, and an absent one reads as ""."""

    source: str
    number: int
    cells: dict[str, str]
    raw: list[str]
    """Every cell, as the file has it."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def id(self, column: str) -> str:
        """Text, except that pandas writes 1672 as 1672.0, and R writes no id as NA."""
        text = self[column]
        return "" if text in _NO_ID else re.sub(r"^(-?\d+)[.,]0$", r"\1", text)

    def filled_id(self, column: str) -> str:
        if not self.id(column):
            raise self.error(f"{column} is {self[column] or 'empty'}")
        return self.id(column)

    def filled(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"{column} is empty")
        return self[column]

    def at(self, position: int) -> str:
        return "".join(
            self.raw[position : position + 1]
        )  # Some programs drop the last empty cells.

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}, row {self.number}: {cause}")


@dataclass(frozen=True)
class Table:
    header: Record
    match: Match
    reading: int
    """Which of the source's `grids` it is: a workbook's sheet, or a text file's delimiter."""
    records: list[Record] = field(default_factory=list)

    def has(self, column: str) -> bool:
        return column in self.match.positions

    def heading(self, column: str) -> str:
        return clean(self.header.raw[self.match.positions[column]])

    def require(self, *columns: str) -> None:
        for column in (column for column in columns if not self.has(column)):
            if rivals := self.match.rivals.get(column):
                raise self.header.error(
                    f"{' and '.join(map(repr, rivals))} could each be {column}. {_advice(column)}"
                )
            raise self.lacks(column, column)

    def lacks(self, what: str, column: str) -> InputError:
        headings = [repr(clean(text)[:40]) for text in self.header.raw if text.strip()]
        listed = ", ".join(headings[:30]) + ", …" * (len(headings) > 30)
        return self.header.error(
            f"the header has no column {what}; it has {listed}. {_advice(column)}"
        )

    def announce(self, used: Collection[str]) -> None:
        """Say once which headings were guessed at, and which could not be."""
        guessed = sorted(self.match.guessed & {*used}, key=self.match.positions.__getitem__)
        said = [f"{self.heading(column)!r} as {column}" for column in guessed]
        said += [
            f"neither {' nor '.join(map(repr, rivals))} as {column}"
            for column, rivals in self.match.rivals.items()
            if column in used
        ]
        if said:
            log.warning(f"{self.header.source}: reading {', '.join(said)}", extra={"prefix": ""})

    def by_id(self, column: str) -> dict[str, Record]:
        found: dict[str, Record] = {}
        for record in self.records:
            first = found.setdefault(record.filled_id(column), record)
            if first is not record:
                raise record.error(
                    f"duplicate {column} {record.id(column)}, first used in row {first.number}"
                )
        return found


def refuse(fault: InputError) -> None:
    raise fault


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "the DataFrame"


def read_table(
    source: Source,
    layout: Layout,
    choices: ColumnChoices | None = None,
    on_bad_row: OnBadRow = refuse,
) -> Table:
    """Read the layout's columns, skipping any title above the header, and blank rows."""
    choices = choices or ColumnChoices()
    table, rows = _find_header(source, layout, choices)
    for column in table.match.repeated:
        raise table.header.error(f"the column {column} appears twice")
    table.require(*layout.required)
    choices.used |= table.match.chosen
    table.records.extend(_records(table, rows, on_bad_row))
    return table


def header_of(source: Source, layout: Layout, choices: ColumnChoices) -> Table:
    """With no records, and whether or not it has the layout's columns."""
    return _find_header(source, layout, choices)[0]


def clean(cell: str) -> str:
    """Half of a surrogate pair is not a character, and nothing downstream can store one."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    text = re.sub(r"\r\n?", "\n", cell).replace("\xa0", " ")
    text = re.sub("[\ud800-\udfff]", "\ufffd", _UNSEEN.sub("", text))
    return unicodedata.normalize("NFC", text).strip()


def shown(cell: str) -> str:
    """Clean, and without markup."""
    text = as_shown(cell := clean(cell))
    return text if text == cell else clean(text)


def _advice(column: str) -> str:
    return (
        f"Name the right one with --column {column}=HEADING, or under data.columns in params.yaml"
    )


def _find_header(source: Source, layout: Layout, choices: ColumnChoices) -> tuple[Table, Grid]:
    """The row that has the most of the layout, in any reading, and the rows below it."""
    name, best, faults = source_name(source), [], []
    for reading, grid in enumerate(grids(source)):
        top: list[tuple[int, list[str]]] = []
        try:
            top.extend(islice(grid, _HEADER_SEARCH_ROWS))
        except InputError as fault:  # Quotes look stray under the wrong delimiter.
            faults.append(fault)
            grid = _raising(fault)
        found = []
        for at, (number, cells) in enumerate(top):
            match = layout.match(cells, choices)
            count = len(match.positions) + len(match.rivals)
            whole = count > 1 and {*layout.required} <= {*match.positions, *match.rivals}
            by_name = whole and not match.guessed & {*layout.required}
            # With nothing to go on, the widest row gives the headings for the error.
            rank = (whole, by_name, count, 0 if count else sum(map(bool, cells)))
            table = Table(Record(name, number, {}, cells), match, reading)
            found.append((rank, table, chain(top[at + 1 :], grid)))
            if by_name:
                break
        best += [max(found, key=lambda each: each[0])] if found else []
    if not any(any(rank) for rank, *_ in best):
        empty = f"{name}, row 1: no header with the columns {', '.join(layout.required)}"
        raise faults[0] if faults else InputError(empty)
    rank, table, rows = max(best, key=lambda each: each[0])
    if faults and not rank[2] and rank[3] < 2:
        raise faults[0]
    if (
        rank[0]
        and sum(each[0][:2] == rank[:2] for each in best) > 1
        and name.lower().endswith("xlsx")
    ):
        raise InputError(f"{name}: several sheets have these columns; keep one to a file")
    return table, rows


def _raising(fault: InputError) -> Grid:
    yield from ()
    raise fault


def _within_limits(table: Table, rows: Grid) -> list[tuple[int, list[str]]]:
    """Before any work on them, so that a file which is too large is refused quickly."""
    name, width = table.header.source, len(table.header.raw)
    check_shape(name, 0, width, 0)
    kept, cell_count, size = [], 0, 0
    for number, raw in rows:
        cell_count, size = cell_count + len(raw), size + sum(map(len, raw))
        check_shape(name, number, width, cell_count)
        check_size(name, size)
        if any(cell and not cell.isspace() for cell in raw):
            kept.append((number, raw))
    return kept


def _records(table: Table, rows: Grid, on_bad_row: OnBadRow) -> Iterator[Record]:
    name, width = table.header.source, len(table.header.raw)
    for number, raw in _within_limits(table, rows):
        record = Record(name, number, {}, raw)
        for column, position in table.match.positions.items():
            record.cells[column] = shown(record.at(position))
        if any(cell.strip() for cell in raw[width:]) and not name.lower().endswith("xlsx"):
            on_bad_row(record.error("more cells than the header has; is a delimiter unquoted?"))
        elif max(map(len, record.cells.values()), default=0) > MAX_CELL_CHARACTERS:
            on_bad_row(
                record.error(f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters")
            )
        else:
            yield record
