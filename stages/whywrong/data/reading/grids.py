"""A file's cells as text, whatever its format. Nothing is retyped: 007 and NA stay as they are."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whywrong.data.reading import gift, xml_quizzes
from whywrong.data.reading.limits import MAX_FILE_BYTES, check_shape, check_size
from whywrong.errors import InputError

_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_EXPORTS = (".json", ".xml", ".gift", ".zip", ".txt")
_ARRAYS = ("questions", "items", "data", "results", "rows", "records", "misconceptions")
TEXT = (".csv", ".tsv", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
DELIMITERS = ",;\t|"

Grid = Iterator[tuple[int, list[str]]]
"""Each row's number, as a spreadsheet or an editor shows it, and its cells."""


def find_table(folder: Path, stem: str) -> Path | None:
    """The file `stem` in `folder`, in any format. A table comes before the export beside it."""
    wanted = folder / stem
    for suffixes in (_TABLES, _EXPORTS):
        names = {wanted.name + suffix for suffix in suffixes}
        found = sorted(path for path in wanted.parent.glob("*") if path.name.lower() in names)
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1]} are the same table; keep one")
        if found:
            return found[0]
    return None


def grids(source: Path | pd.DataFrame) -> Iterator[Grid]:
    """The ways to read a source: one per delimiter of a text file, one per sheet of a workbook."""
    if isinstance(source, pd.DataFrame):
        yield _frame(source)
        return
    if not source.is_file():
        raise InputError(f"{source}: there is no such file")
    check_size(source, source.stat().st_size)
    match source.suffix.lower():
        case ".csv" | ".tsv" | ".txt" | ".gift" as suffix:
            text = read_text(source)
            if suffix == ".gift" or (suffix == ".txt" and gift.looks_like_gift(text)):
                yield gift.grid(source, text)
            else:
                yield from (delimited(source, text, delimiter) for delimiter in DELIMITERS)
        case ".xlsx":
            from whywrong.data.reading.workbooks import sheets  # openpyxl is slow to import.

            yield from sheets(source)
        case ".xml" | ".zip":
            yield xml_quizzes.grid(source)
        case suffix if suffix in JSON:
            yield _json(source)
        case ".parquet":
            yield _frame(_parquet(source))
        case _:
            raise InputError(f"{source}: unknown file type; use {', '.join(_TABLES + _EXPORTS)}")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the encoding is not UTF-8; save as UTF-8") from None


def delimited(path: Path, text: str, delimiter: str) -> Grid:
    csv.field_size_limit(MAX_FILE_BYTES)  # A cell's own limit applies once its images are gone.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        cause = f"a quote is stray or never closed ({error})"
        raise InputError(f"{path}, row {number + 1}: {cause}") from None


def _frame(frame: pd.DataFrame) -> Grid:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    yield 0, [str(column) for column in frame.columns]
    for number, row in enumerate(frame.itertuples(index=False, name=None), 1):
        yield number, [cell_text(value) for value in row]


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        about = file.metadata
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(about.num_columns)]
        check_shape(path, about.num_rows, about.num_columns, sum(c.num_values for c in chunks))
        check_size(path, stored := sum(chunk.total_uncompressed_size for chunk in chunks))
        # A value that every row repeats is stored once, so its full size shows only on reading.
        total = 0
        for batch in file.iter_batches(batch_size=min(max((1 << 26) // (stored + 1), 1), 1024)):
            for column in batch.columns:
                whole = column.dictionary_decode() if hasattr(column, "dictionary") else column
                check_size(path, total := total + whole.nbytes)
        return pd.read_parquet(path)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from None


def json_rows(path: Path, number: Callable[[str], Any] = str) -> tuple[Any, dict[int, Any]]:
    """The document, or None if there is one value to a line, and its rows by their numbers.

    An array may be under a key such as `questions`. As text, 0.50 keeps its last zero.
    """
    text = read_text(path)
    try:
        document = _parsed(path, text, 0, number) if path.suffix.lower() == ".json" else None
    except InputError:
        if text.lstrip().startswith("[") or text.lstrip().partition("\n")[0].strip() == "{":
            raise
        document = None
    whole = document
    if isinstance(whole, dict):
        arrays = [whole[key] for key in whole if key.lower() in _ARRAYS]
        whole = arrays[0] if len(arrays) == 1 and isinstance(arrays[0], list) else [whole]
    if isinstance(whole, list):
        return document, dict(enumerate(whole, 1))
    lines = enumerate(text.split("\n"), 1)
    return None, {at: _parsed(path, line, at, number) for at, line in lines if line.strip()}


def _json(path: Path) -> Grid:
    rows = json_rows(path)[1]
    if rows and all(isinstance(row, str) for row in rows.values()):
        yield from ((number, [row]) for number, row in rows.items())
        return
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise InputError(f"{path}, row {number}: expected a JSON object")
        if isinstance(row.get("question"), dict):  # Some sets nest the stem and choices in it.
            row.update(row.pop("question"))
    header = list(dict.fromkeys(key for row in rows.values() for key in row))
    yield 0, header
    for number, row in rows.items():
        yield number, [cell_text(row.get(key)) for key in header]


def _parsed(path: Path, text: str, line: int, number: Callable[[str], Any]) -> Any:
    try:
        return json.loads(text, parse_float=number)
    except (ValueError, RecursionError) as error:
        place = f"row {line}" if line else f"line {getattr(error, 'lineno', 1)}"
        raise InputError(f"{path}, {place}: not valid JSON ({error})") from None


def cell_text(value: Any) -> str:
    """A list or an object becomes its JSON."""
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_listed)
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
