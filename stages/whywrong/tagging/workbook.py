"""The review sheet as a workbook, in which every text is stored as text."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from whywrong.data.verdicts import NEW, NONE

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CELL_UNITS = 32_767  # A workbook counts in UTF-16.
_WIDEST, _VERDICT_WIDTH = 45, 36
_LINE_POINTS, _MOST_LINES = 15, 14
_MUST_SHOW = r"^(Question|CorrectAnswer|WrongAnswer|Misconception\d|Account)$"
"""A row is as tall as these need. A long shortlist would otherwise fill the screen."""
_HELP = f"Pick one, or type a name or id from the Bank sheet, or {NONE}, or {NEW} and a new name."

log = logging.getLogger(__name__)


def write_workbook(
    path: Path, table: pd.DataFrame, choices: Sequence[list[str]], bank: pd.DataFrame | None
) -> None:
    """`choices` fill the drop-down lists of the Verdict column."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Review")
    sheet.freeze_panes = "B2"
    widths = {
        name: min(max(len(name) + 4, *(len(str(value)) for value in table[name])), _WIDEST)
        for name in table.columns
    }
    headings, values = list(table.columns), table.astype(object).where(table.notna(), None)
    rows: list[list[Any]] = values.to_numpy().tolist()
    if choices:
        widths["Verdict"] = _VERDICT_WIDTH
        headings += _add_drop_down(sheet, table, max(map(len, choices)))
        rows = [row + own for row, own in zip(rows, choices, strict=True)]
    for number, width in enumerate(widths.values(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width
    for number, cells in enumerate(table.filter(regex=_MUST_SHOW).to_dict("records"), 2):
        lines = max(
            (_lines(str(text), widths[str(name)]) for name, text in cells.items()), default=1
        )
        sheet.row_dimensions[number].height = _LINE_POINTS * min(lines, _MOST_LINES) + 3
    _fill(sheet, headings, rows)
    if bank is not None:
        sheet = book.create_sheet("Bank")
        sheet.freeze_panes = "A2"
        sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 14, 120
        _fill(sheet, ["Id", "Name"], bank[["id", "name"]].to_numpy().tolist())
    book.save(path)


def _add_drop_down(sheet: Any, table: pd.DataFrame, count: int) -> list[str]:
    """A row's list is in hidden cells of that row, so it moves with the row when one sorts.

    Returns their headings. A list that is written into the rule may hold only 255 characters.
    """
    letters = [get_column_letter(table.shape[1] + number + 1) for number in range(count)]
    for letter in letters:
        sheet.column_dimensions[letter].hidden = True
    verdict = get_column_letter(list(table.columns).index("Verdict") + 1)
    rule = DataValidation(
        "list",
        formula1=f"${letters[0]}2:${letters[-1]}2",
        sqref=f"{verdict}2:{verdict}{len(table) + 1}",
        allow_blank=True,
        showErrorMessage=False,
        showInputMessage=True,
        prompt=_HELP,
    )
    sheet.data_validations.append(rule)
    return [f"DropDown{number + 1}" for number in range(count)]


def _fill(sheet: Any, headings: list[str], rows: Sequence[Iterable[Any]]) -> None:
    """Setting a style takes longer than writing a cell, so cells share those of a few models."""
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(headings))}{len(rows) + 1}"
    number, text, verdict, heading = (WriteOnlyCell(sheet) for _ in range(4))
    for model in (number, text, verdict, heading):
        model.alignment = Alignment("left", "top", wrap_text=True)
    text.number_format = verdict.number_format = heading.number_format = "@"
    verdict.fill, heading.font = PatternFill("solid", fgColor="FFF8DC"), Font("Calibri", 11, True)
    verdict.border = Border(bottom=Side("thin", "D9D9D9"))  # A fill hides the grid.

    def cell(value: Any, model: Any) -> Any:
        is_text = isinstance(value, str)
        made = WriteOnlyCell(sheet, (fitted(value) or None) if is_text else value)
        made._style = (model if is_text else number)._style
        if is_text and value:
            made.data_type = "s"
        return made

    sheet.append([cell(name, heading) for name in headings])
    models = [verdict if name == "Verdict" else text for name in headings]
    for row in rows:
        sheet.append(list(map(cell, row, models)))


def _lines(text: str, width: int) -> int:
    return sum(len(line) // max(width - 3, 1) + 1 for line in text.split("\n"))


def fitted(text: str) -> str:
    text = _NOT_XML.sub(" ", text)
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _CELL_UNITS:
        return text
    kept = units[: 2 * (_CELL_UNITS - 100)].decode("utf-16-le", "ignore")
    log.warning(
        f"{text[:40]!r}… is too long for a workbook's cell, and is cut; a .csv keeps it all"
    )
    return f"{kept} [cut: {len(text) - len(kept):,} more characters are in the input file]"
