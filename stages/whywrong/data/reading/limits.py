"""How large an input may be. A small file can expand to far more, so expanded sizes count too."""

from pathlib import Path
from zipfile import ZipFile

from whywrong.errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_CELL_CHARACTERS = 100_000
MAX_COLUMNS = 1_000
MAX_ROWS = 1_100_000  # A spreadsheet's last row is a little below this.
MAX_CELLS = 20_000_000


def check_size(source: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source}: holds more than the limit of 1 GiB; split it")


def check_shape(source: object, rows: int, columns: int, cells: int) -> None:
    limits = {
        "rows": (rows, MAX_ROWS),
        "columns": (columns, MAX_COLUMNS),
        "cells": (cells, MAX_CELLS),
    }
    for name, (count, limit) in limits.items():
        if count > limit:
            raise InputError(f"{source}: has more than the limit of {limit:,} {name}")


def open_archive(path: Path) -> ZipFile:
    archive = ZipFile(path)
    check_size(path, sum(member.file_size for member in archive.infolist()))
    return archive
