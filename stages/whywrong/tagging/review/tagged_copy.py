"""The user's own file of questions, with the confirmed tags in further columns."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pandas as pd

from whywrong.data.formulas import escaped
from whywrong.data.reading.columns import spelling
from whywrong.data.reading.grids import DELIMITERS, JSON, cell_text, json_rows
from whywrong.data.reading.labels import name_column
from whywrong.data.reading.questions import Questions
from whywrong.data.schema import records
from whywrong.data.verdicts import answer_key, is_added, verdict_texts
from whywrong.tagging.labels import Labels
from whywrong.tagging.review.workbook_copy import with_cells


@dataclass(frozen=True)
class _Tags:
    headings: dict[int, str]
    """Of the columns that hold tags, by position."""
    cells: dict[int, dict[int, str]]
    """By row number and then by position, the texts to put in. A header's row is among them."""

    def by_heading(self, number: int) -> dict[str, str]:
        return {self.headings[at]: text for at, text in self.cells.get(number, {}).items()}


def tagged_copy(path: Path, read: Questions, labels: Labels) -> tuple[str, bytes]:
    """A file's name and content. A quiz export has no columns, so its items become a CSV file."""
    tags, table, suffix = _tags(read, labels), read.table, path.suffix.lower()
    if suffix == ".xlsx":
        content = with_cells(path, table.reading, tags.cells)
    elif suffix == ".parquet":
        content = _parquet(path, tags)
    elif suffix in JSON:
        content = _json(path, tags)
    elif table.header.number:
        content = _delimited(path, DELIMITERS[table.reading], tags)
    else:
        rows = ((each.number, [*map(escaped, each.raw)]) for each in (table.header, *table.records))
        suffix, content = ".csv", _written(rows, tags, ",", "\r\n").encode("utf-8-sig", "replace")
    return f"{path.stem}-tagged{suffix}", content


def _tags(read: Questions, labels: Labels) -> _Tags:
    """Where the file has a column for a label already, a verdict takes the place of that label."""
    table = read.table
    positions = {spelling(heading): at for at, heading in enumerate(table.header.raw)}
    width, new = max(len(record.raw) for record in (table.header, *table.records)), dict[int, str]()

    def position(heading: str) -> int:
        if spelling(heading) not in positions:
            positions[spelling(heading)] = width + len(new)
            new[width + len(new)] = heading
        return positions[spelling(heading)]

    # Under a heading of the user's own, one cell has to say it all, and in the way that theirs do.
    ids, alone = {key: key for key in labels.names}, verdict_texts(labels.reader.bank)
    if (given := set(read.rows["label"]) - {""}) and given <= ids.keys():
        alone = {key: text if is_added(key) else key for key, text in alone.items()}
    texts: dict[str, dict[int, Mapping[str, str]]] = {}
    for column in sorted({*read.label_columns, *(column for _, column in read.places)}):
        if table.has(column) and spelling(table.heading(column)) != spelling(column):
            texts[column] = {table.match.positions[column]: alone}
        else:
            texts[column] = {position(column): ids, position(name_column(column)): labels.names}
    cells = defaultdict(dict, {table.header.number: new})
    for row, (record, column) in zip(records(read.rows), read.places, strict=True):
        if label := labels.label(answer_key(row)):
            cells[record.number] |= {at: text_of[label] for at, text_of in texts[column].items()}
    headings = {at: new.get(at) or table.header.raw[at] for own in texts.values() for at in own}
    return _Tags(headings, cells)


def _delimited(path: Path, delimiter: str, tags: _Tags) -> bytes:
    """Each of the user's cells stays as it is, and so do the delimiter and the line ending."""
    text = path.read_bytes().decode()
    mark, text = text[:1] * text.startswith("\ufeff"), text.removeprefix("\ufeff")
    exact, as_read = (
        list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=skip))
        for skip in (False, True)
    )
    # Reading drops a space after a delimiter. It stays here, unless quotes follow it.
    same = [[cell.lstrip() for cell in row] for row in exact] == [
        [*map(str.lstrip, row)] for row in as_read
    ]
    ending = "\r\n" if "\r\n" in text else "\n"
    return (
        mark + _written(enumerate(exact if same else as_read, 1), tags, delimiter, ending)
    ).encode()


def _written(
    rows: Iterable[tuple[int, list[str]]], tags: _Tags, delimiter: str, ending: str
) -> str:
    text, width, header = io.StringIO(), max(tags.headings) + 1, min(tags.cells)
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
    for number, cells in rows:
        if cells and number >= header:
            cells = cells + [""] * (width - len(cells))
        for at, tag in tags.cells.get(number, {}).items():
            cells[at] = escaped(tag)
        writer.writerow(cells)
    return text.getvalue()


def _parquet(path: Path, tags: _Tags) -> bytes:
    frame = pd.read_parquet(path)
    for at, heading in tags.headings.items():
        given = map(cell_text, frame[heading]) if heading in frame else [""] * len(frame)
        frame[heading] = [tags.cells.get(n, {}).get(at, old) for n, old in enumerate(given, 1)]
    return frame.to_parquet()


def _json(path: Path, tags: _Tags) -> bytes:
    mark = uuid4().hex  # A number travels as marked text, so that 0.50 keeps its last zero.
    document, rows = json_rows(path, lambda number: mark + number)
    for number, row in rows.items():
        for heading in tags.headings.values():
            row.setdefault(heading, None)
        row.update(tags.by_heading(number))
    if document is None:
        text = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows.values())
    else:
        text = json.dumps(document, ensure_ascii=False, indent=2)
    return (re.sub(f'"{mark}([^"]*)"', r"\1", text) + "\n").encode("utf-8", "backslashreplace")
