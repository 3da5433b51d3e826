"""A file's cells as text, whatever its format. Nothing is retyped: 007 and NA stay as they are."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from whywrong.errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_CELL_CHARACTERS = 100_000
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")

Grid = Iterator[tuple[int, list[str]]]
"""Each row's number, as a spreadsheet or an editor shows it, and its cells."""

log = logging.getLogger(__name__)


def find_table(folder: Path, stem: str) -> Path | None:
    """The file `stem` in `folder`, in whichever format it was saved."""
    wanted = folder / stem
    names = {wanted.name + suffix for suffix in SUFFIXES}
    found = sorted(path for path in wanted.parent.glob("*") if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} are the same table; keep one")
    return found[0] if found else None


def grids(path: Path) -> Iterator[Grid]:
    """The ways to read a file: one per delimiter of a text file, one per sheet of a workbook."""
    _check_size(path, path.stat().st_size)
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            text = _read_text(path)
            for delimiter in ",;\t|":
                yield _delimited(path, text, delimiter)
        case ".xlsx":
            yield from _sheets(path)
        case ".jsonl" | ".ndjson":
            yield _json_lines(path)
        case ".parquet":
            try:
                frame = pd.read_parquet(path)
            except (ValueError, OSError) as error:
                raise InputError(f"{path}: not a readable Parquet file ({error})") from None
            yield frame_grid(frame)
        case _:
            raise InputError(f"{path}: unknown file type; use one of {', '.join(SUFFIXES)}")


def frame_grid(frame: pd.DataFrame) -> Grid:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    yield 0, [str(column) for column in frame.columns]
    for number, row in enumerate(frame.itertuples(index=False, name=None), 1):
        yield number, [_text(value) for value in row]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path}: holds more than the limit of 1 GiB; split it")


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the encoding is not UTF-8; save as UTF-8") from None


def _delimited(path: Path, text: str, delimiter: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: a quote is stray or never closed, or a cell is over the "
            f"limit of {MAX_CELL_CHARACTERS:,} characters ({error})"
        ) from None


def _json_lines(path: Path) -> Grid:
    rows = {}
    for number, line in enumerate(_read_text(path).split("\n"), 1):
        if line.strip():
            try:
                rows[number] = json.loads(line, parse_float=str)  # 0.50 keeps its last zero.
            except ValueError as error:
                raise InputError(f"{path}, row {number}: not valid JSON ({error})") from None
            if not isinstance(rows[number], dict):
                raise InputError(f"{path}, row {number}: expected a JSON object")
    header = list(dict.fromkeys(key for row in rows.values() for key in row))
    yield 0, header
    for number, row in rows.items():
        yield number, [_text(row.get(key)) for key in header]


def _sheets(path: Path) -> Iterator[Grid]:
    from openpyxl import load_workbook  # A fifth of a second that CSV users need not pay.

    try:
        with ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        data = path.read_bytes()
        shown, typed = (
            load_workbook(io.BytesIO(data), read_only=True, data_only=flag)
            for flag in (True, False)
        )
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: not a readable xlsx workbook ({error})") from None
    for values, formulas in zip(shown.worksheets, typed.worksheets, strict=True):
        yield _sheet(path, values, formulas)


def _sheet(path: Path, values: Any, formulas: Any) -> Grid:
    values.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    formulas.reset_dimensions()
    for number, pair in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        # A formula that was never calculated is text that a script wrote, such as the answer =2+2.
        cells = [new if old.value is None else old for old, new in zip(*pair, strict=True)]
        if any(isinstance(cell.value, date | time | timedelta) for cell in cells):
            log.warning(f"{path}, row {number}: a cell is a date or time; was it typed as 1/2?")
        yield number, [_displayed(cell.value, cell.number_format or "") for cell in cells]


def _displayed(value: object, number_format: str) -> str:
    """A number as its cell shows it: 50% and 0.50 are different answers."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if fixed := re.fullmatch(r'"?([£$€]?)"?(#,##)?0(?:\.(0+))?(%?)', number_format):
            currency, grouped, decimals, percent = fixed.groups()
            digits = f"{',' if grouped else ''}.{len(decimals or '')}f"
            return f"{currency}{value * (100 if percent else 1):{digits}}{percent}"
        if "?/" in number_format:
            whole, part = divmod(abs(Fraction(value).limit_denominator(999)), 1)
            return "-" * (value < 0) + (" ".join(str(n) for n in (whole, part) if n) or "0")
    return _text(value)


def _text(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)
