"""A user's workbook with some more cells. Only that sheet's XML changes.

Saving with openpyxl would drop the charts, and the stored results of the formulas.
"""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl import load_workbook
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from whywrong.errors import InputError
from whywrong.tagging.workbook import fitted


def with_cells(path: Path, position: int, cells: Mapping[int, Mapping[int, str]]) -> bytes:
    """`cells` go by row number and then by position, and only into rows that the sheet has."""
    source, content = io.BytesIO(path.read_bytes()), io.BytesIO()
    part = load_workbook(source, read_only=True).worksheets[position]._worksheet_path
    with ZipFile(source) as old, ZipFile(content, "w", ZIP_DEFLATED) as new:
        sheet = etree.fromstring(old.read(part), etree.XMLParser(resolve_entities=False))
        for size in sheet.findall("{*}dimension"):  # It is optional, and would be too small.
            sheet.remove(size)
        number = 0
        for row in sheet.iterfind("{*}sheetData/{*}row"):
            if (number := int(row.get("r", number + 1))) in cells:
                _fill(row, number, cells[number])
        edited = etree.tostring(sheet, encoding="UTF-8", standalone=True)
        for name in old.namelist():
            new.writestr(name, edited if name == part else old.read(name))
    return content.getvalue()


def _fill(row: Any, number: int, texts: Mapping[int, str]) -> None:
    found, column = {}, 0
    for cell in row.findall("{*}c"):
        column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
        found[column] = cell
    prefix = row.tag.removesuffix("row")
    for at, text in texts.items():
        cell = found.setdefault(at + 1, row.makeelement(f"{prefix}c"))
        if cell.find("{*}f") is not None:
            raise InputError(
                f"the tag belongs in {get_column_letter(at + 1)}{number}, which is a formula"
            )
        cell[:] = []
        cell.set("t", "inlineStr")
        etree.SubElement(etree.SubElement(cell, f"{prefix}is"), f"{prefix}t").text = fitted(text)
    row.attrib.pop("spans", None)
    for place, (column, cell) in enumerate(sorted(found.items())):
        cell.set("r", f"{get_column_letter(column)}{number}")
        row.insert(place, cell)
