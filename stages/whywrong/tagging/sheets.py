"""Write tagging's outputs: a sheet in which no text becomes a formula, JSON, or Kaggle's format."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from whywrong.data.formulas import escaped
from whywrong.data.rankings import Rankings
from whywrong.data.schema import answer_ids, records
from whywrong.data.verdicts import NONE
from whywrong.files import atomic, write_text
from whywrong.tagging.results import Result

SUFFIXES = (".csv", ".xlsx", ".jsonl")


def write_sheet(
    path: Path,
    table: pd.DataFrame,
    choices: Sequence[list[str]] = (),
    bank: pd.DataFrame | None = None,
) -> None:
    """A workbook also gets each row's `choices` as a drop-down list, and a sheet of the bank."""
    with atomic(path) as draft:
        if path.suffix.lower() == ".xlsx":
            from whywrong.tagging.workbook import write_workbook  # openpyxl is slow to import.

            write_workbook(draft, table, choices, bank)
        else:
            # The byte-order mark tells Excel that this is UTF-8.
            quoted = table.map(lambda cell: escaped(cell) if isinstance(cell, str) else cell)
            quoted = quoted.rename(columns=escaped)
            quoted.to_csv(draft, index=False, encoding="utf-8-sig", errors="replace")


def write_json_lines(path: Path, rows: pd.DataFrame, results: Sequence[Result]) -> None:
    lines = (
        {"id": key, **{name: row[name] for name in ("question", "correct", "wrong")}}
        | result.model_dump()
        for key, row, result in zip(answer_ids(rows), records(rows), results, strict=True)
    )
    write_text(path, "".join(json.dumps(line) + "\n" for line in lines))


def write_submission(path: Path, rows: pd.DataFrame, rankings: Rankings) -> None:
    ranked = rankings.select(rows["id"]).misconceptions
    guesses = [" ".join(ids[ids != NONE][:25]) for ids in ranked]
    table = pd.DataFrame({"QuestionId_Answer": list(answer_ids(rows)), "MisconceptionId": guesses})
    write_text(path, table.to_csv(index=False, lineterminator="\n"))
