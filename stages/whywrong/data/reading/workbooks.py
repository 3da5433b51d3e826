"""The sheets of an xlsx workbook, each cell as it is displayed."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.worksheet._reader import WorkSheetParser

from whywrong.data.latex import script
from whywrong.data.reading.limits import check_shape, open_archive
from whywrong.data.reading.number_formats import displayed_moment, displayed_number
from whywrong.errors import InputError

log = logging.getLogger(__name__)


def sheets(path: Path) -> Iterator[Iterator[tuple[int, list[str]]]]:
    with _unreadable(path), warnings.catch_warnings(action="ignore"):  # Of styles that it skips.
        open_archive(path).close()
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, rich_text=True)

    def rows(position: int, calculated: bool) -> Iterator[tuple[int, dict[int, Any]]]:
        # Not `sheet.rows`, which pads each row to its last styled cell, trusts a stated size that
        # may be wrong, and drops raised digits from text that is not in the shared table.
        sheet = book.worksheets[position]
        dates = book.epoch, book._date_formats, book._timedelta_formats
        with sheet._get_source() as source:
            parser = WorkSheetParser(source, sheet._shared_strings, calculated, *dates, True)
            for number, cells in parser.parse():
                filled = (cell for cell in cells if cell["value"] is not None)
                yield number, {cell["column"] - 1: ReadOnlyCell(sheet, **cell) for cell in filled}

    for position in range(len(book.worksheets)):
        yield _sheet(path, rows(position, False), rows(position, True))


def _sheet(
    path: Path, typed: Iterator[tuple[int, Any]], calculated: Iterator[tuple[int, Any]]
) -> Iterator[tuple[int, list[str]]]:
    """`calculated` is read only as far as the last formula."""
    total = 0
    with _unreadable(path):
        for number, filled in typed:
            width = max(filled, default=-1) + 1
            check_shape(f"{path}, row {number}", number, width, total := total + width)
            if any(cell.data_type == "f" for cell in filled.values()):
                results = next(cells for at, cells in calculated if at == number)
                # A formula that was never calculated is a script's text, such as the answer =2+2.
                filled |= results
            if any(isinstance(cell.value, date | time | timedelta) for cell in filled.values()):
                log.warning(f"{path}, row {number}: a cell is a date or time; was it typed as 1/2?")
            yield number, [_displayed(filled[at]) if at in filled else "" for at in range(width)]


def _displayed(cell: Any) -> str:
    match value := cell.value:
        case bool():
            return str(value).upper()
        case int() | float():
            return displayed_number(value, cell.number_format)
        case date() | time() | timedelta():
            return displayed_moment(value, cell.number_format)
        case CellRichText():
            return "".join(map(_run, value, [*map(str, value[1:]), ""]))
    return str(value)


def _run(run: Any, following: str) -> str:
    """A 5 and then a raised 2 is not 52."""
    position = getattr(getattr(run, "font", None), "vertAlign", None)
    mark = {"superscript": "^", "subscript": "_"}.get(position or "")
    if not mark or not str(run).strip():
        return str(run)
    return script(mark, str(run)) + " " * (following[:1].isalnum() or str(run)[-1].isspace())


@contextmanager
def _unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises any of a dozen unrelated types.
        raise InputError(f"{path}: not a readable xlsx workbook ({error})") from None
