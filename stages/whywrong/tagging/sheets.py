"""Write tagging's outputs: a sheet in which no text becomes a formula, or Kaggle's format."""

import logging
import re
from pathlib import Path

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from whywrong.data.rankings import Rankings
from whywrong.data.schema import answer_ids
from whywrong.files import atomic, write_text

SUFFIXES = (".csv", ".xlsx")
_FORMULA = re.compile(r"(?!-?\d+(\.\d+)?\Z)\s*[=+\-@]")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CELL_UNITS = 32_767  # A workbook counts in UTF-16.

log = logging.getLogger(__name__)


def write_sheet(path: Path, table: pd.DataFrame) -> None:
    with atomic(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(draft, table)
        else:
            # The byte-order mark tells Excel that this is UTF-8.
            quoted = table.map(_quoted).rename(columns=_quoted)
            quoted.to_csv(draft, index=False, encoding="utf-8-sig", errors="replace")


def _quoted(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _fitted(text: str) -> str:
    text = _NOT_XML.sub(" ", text)
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _CELL_UNITS:
        return text
    kept = units[: 2 * (_CELL_UNITS - 100)].decode("utf-16-le", "ignore")
    log.warning(
        f"{text[:40]!r}… is too long for a workbook's cell, and is cut; a .csv keeps it all"
    )
    return f"{kept} [cut: {len(text) - len(kept):,} more characters are in the input file]"


def _write_workbook(path: Path, table: pd.DataFrame) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Review")
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}"
    for number, name in enumerate(table.columns, 1):
        longest = max(len(name) + 4, *(len(str(value)) for value in table[name]))
        sheet.column_dimensions[get_column_letter(number)].width = min(longest, 45)
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)
    for number, values in enumerate(
        [list(table.columns), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    ):
        cells = []
        for value in values:
            text = isinstance(value, str)
            cell = WriteOnlyCell(sheet, _fitted(value) if text else value)
            cell.alignment = wrapped
            if text:
                cell.data_type, cell.number_format = "s", "@"
            if number == 0:
                cell.font = bold
            cells.append(cell)
        sheet.append(cells)
    book.save(path)


def write_submission(path: Path, rows: pd.DataFrame, rankings: Rankings) -> None:
    guesses = [" ".join(ids[:25]) for ids in rankings.select(rows["id"]).misconceptions]
    table = pd.DataFrame({"QuestionId_Answer": list(answer_ids(rows)), "MisconceptionId": guesses})
    write_text(path, table.to_csv(index=False, lineterminator="\n"))
