"""Find a table's header, and give each record a place that an error can name."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from whywrong.data.reading.grids import MAX_CELL_CHARACTERS, Grid, frame_grid, grids
from whywrong.errors import InputError

Source = Path | pd.DataFrame
OnBadRow = Callable[[InputError], None]
"""Called with each faulty row's error. Unless it raises, the row is dropped."""

_HEADER_SEARCH_ROWS = 30
_NO_ID = {"NA", "NaN", "nan", "NULL"}


@dataclass(frozen=True)
class Record:
    """One row. Columns go by their documented names, and an absent one reads as ""."""

    source: str
    number: int
    cells: dict[str, str]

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

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}, row {self.number}: {cause}")


@dataclass(frozen=True)
class Table:
    header: Record
    records: list[Record]

    def has(self, column: str) -> bool:
        return column in self.header.cells

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if not self.has(column)]:
            raise self.header.error(f"the header has no column {', '.join(missing)}")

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


def read_table(
    source: Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    on_bad_row: OnBadRow = refuse,
) -> Table:
    """Read the named columns, skipping any title above the header, and blank rows."""
    name = str(source) if isinstance(source, Path) else "the DataFrame"
    known = {_spelling(column): column for column in [*required, *optional]}
    readings = grids(source) if isinstance(source, Path) else [frame_grid(source)]
    number, columns, rest = _find_header(name, readings, known, required)
    header = Record(name, number, {column: column for column in columns if column})
    for column in header.cells:
        if columns.count(column) > 1:
            raise header.error(f"the column {column} appears twice")
    table = Table(header, [])
    table.require(*required)
    table.records.extend(_records(name, columns, rest, on_bad_row))
    return table


def _spelling(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def _find_header(
    name: str, readings: Iterable[Grid], known: dict[str, str], required: Sequence[str]
) -> tuple[int, list[str], Grid]:
    """The header's row number, its columns ("" where unknown), and the rows below it."""
    headers, faults = [], []
    for grid in readings:
        try:
            for number, cells in islice(grid, _HEADER_SEARCH_ROWS):
                columns = [known.get(_spelling(cell), "") for cell in cells]
                if count := sum(map(bool, columns)):
                    headers.append((count, number, columns, grid))
                if count > 1:
                    break
        except InputError as fault:  # Quotes look stray under the wrong delimiter.
            faults.append(fault)
    if not headers:
        absent = InputError(f"{name}, row 1: no header with the columns {', '.join(required)}")
        raise faults[0] if faults else absent
    if sum(count > 1 and {*required} <= {*columns} for count, _, columns, _ in headers) > 1:
        raise InputError(f"{name}: several sheets have these columns; keep one to a file")
    return max(headers, key=lambda header: header[0])[1:]


def _records(name: str, columns: list[str], rows: Grid, on_bad_row: OnBadRow) -> Iterator[Record]:
    for number, cells in rows:
        if not any(cell.strip() for cell in cells):
            continue
        named = zip(columns, cells, strict=False)  # Some programs drop empty cells at the end.
        record = Record(name, number, {column: _clean(cell) for column, cell in named if column})
        if any(cell.strip() for cell in cells[len(columns) :]):
            on_bad_row(record.error("more cells than the header has; is a delimiter unquoted?"))
        elif max(map(len, cells)) > MAX_CELL_CHARACTERS:
            on_bad_row(
                record.error(f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters")
            )
        else:
            yield record


def _clean(cell: str) -> str:
    text = re.sub(r"\r\n?", "\n", cell).replace("\xa0", " ")
    return unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).strip()
