"""Read the bank of misconceptions: a table, or a bare list of names."""

import logging
import re
from itertools import islice
from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.reading.columns import Aliases, ColumnChoices, Layout, spelling
from whywrong.data.reading.grids import TEXT, cell_text, grids, read_text
from whywrong.data.reading.tables import Source, Table, read_table, source_name
from whywrong.errors import InputError

_NAMES = ("misconception misconceptions misconceptiontext", "name names title label", "error text")
_ALIASES = {
    "MisconceptionId": ("id", "code misconceptioncode", "ref key"),
    "MisconceptionName": (*_NAMES, "description misconceptiondescription"),
    "Explanation": ("description misconceptiondescription", "details definition"),
}

log = logging.getLogger(__name__)


def _aliases(found: set[str], spellings: set[str]) -> Aliases:
    return {} if {"MisconceptionId", "MisconceptionName"} <= found else _ALIASES


_BANK = Layout(["MisconceptionName"], ["MisconceptionId", "Explanation"], _aliases)
_EXPLANATIONS = Layout(["MisconceptionId", "Explanation"])


def read_bank(
    source: Source, explanations: Path | None = None, choices: ColumnChoices | None = None
) -> pd.DataFrame:
    """Explanations come from their own file or from an Explanation column of the bank.

    Where the bank has no ids, they are M1, M2 and so on. Plain numbers could be mistaken for ids
    from elsewhere.
    """
    table = _bare_list(source, choices) or read_table(source, _BANK, choices)
    if "MisconceptionId" in table.match.rivals:
        table.require("MisconceptionId")
    table.announce(_ALIASES)
    if table.has("MisconceptionId"):
        records = table.by_id("MisconceptionId")
    else:
        records = {f"M{number}": record for number, record in enumerate(table.records, 1)}
    rows = {}
    for key, record in records.items():
        if len(key.split()) > 1:
            raise record.error(f"MisconceptionId {key!r} holds a space, which separates ranked ids")
        name = " ".join(record.filled("MisconceptionName").split())
        rows[key] = {"id": key, "name": name, "explanation": record["Explanation"]}
    if not rows:
        raise table.header.error("there is no misconception below the header")
    if explanations:
        written = read_table(explanations, _EXPLANATIONS)
        for key, record in written.by_id("MisconceptionId").items():
            if key not in rows:
                raise record.error(f"MisconceptionId {key} is not in the bank")
            rows[key]["explanation"] = record["Explanation"] or rows[key]["explanation"]
    return schema.misconceptions(rows.values())


def _bare_list(source: Source, choices: ColumnChoices | None) -> Table | None:
    """One name to a line or row, with or without a heading. A name may hold commas."""
    if isinstance(source, pd.DataFrame):
        if source.shape[1] != 1 or any(source.index.names):
            return None
        names = list(map(cell_text, source.iloc[:, 0]))
    else:
        names = _names(source, choices or ColumnChoices()) or []
        if not names:
            return None
        first = _BANK.match(names[:1], choices or ColumnChoices())
        if first.positions or spelling(names[0]) == "0":
            names = names[1:]
        else:
            count = f"{len(names):,} names, from {names[0][:60]!r} on"
            log.warning(f"{source_name(source)}: reading a list of {count}", extra={"prefix": ""})
        if choices:
            choices.used |= first.chosen
    try:
        return read_table(
            pd.DataFrame({"MisconceptionName": pd.Series(names, dtype=object)}), _BANK
        )
    except InputError as error:
        raise InputError(str(error).replace("the DataFrame", source_name(source), 1)) from None


def _names(path: Path, choices: ColumnChoices) -> list[str] | None:
    readings = []
    for grid in grids(path):
        try:
            rows = [cells for _, cells in islice(grid, 50) if any(cell.strip() for cell in cells)]
        except InputError:
            if path.suffix.lower() in TEXT:  # Quotes look stray under the wrong delimiter.
                continue
            raise
        if any(
            len(_BANK.match(cells, choices).positions) and len(cells) > 1 for cells in rows[:30]
        ):
            return None
        if len(rows) > 1 and len({*map(len, rows)}) == 1 and len(rows[0]) > 1:
            return None  # A table whose headings we do not know.
        readings.append((rows, grid))
    if path.suffix.lower() in TEXT:
        lines = (line.strip() for line in read_text(path).split("\n"))
        return [_unquoted(line) for line in lines if line]
    filled = [rows + [cells for _, cells in grid] for rows, grid in readings if rows]
    if len(filled) != 1 or any(cell.strip() for cells in filled[0] for cell in cells[1:]):
        return None
    return [cells[0] for cells in filled[0] if cells and cells[0].strip()]


def _unquoted(line: str) -> str:
    """A spreadsheet quotes a name that holds a comma."""
    return line[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*+"', line) else line
