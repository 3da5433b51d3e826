"""Read a data folder laid out as Kaggle's download, with its optional extras."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.reading.bank import read_bank
from whywrong.data.reading.columns import ColumnChoices
from whywrong.data.reading.grids import find_table
from whywrong.data.reading.labels import LabelReader
from whywrong.data.reading.questions import attach_rationales, read_questions
from whywrong.data.reviewed import with_verdicts
from whywrong.data.subjects import read_subjects
from whywrong.data.synthetic import COLUMNS, IMPORTED
from whywrong.data.verdicts import confirmed
from whywrong.errors import InputError

REQUIRED = ("train", "misconception_mapping")
OPTIONAL = ("test", "subject_metadata", "teacher/explanations", "teacher/rationales")
SYNTHETIC = "teacher/synthetic"
TABLES = (*REQUIRED, *OPTIONAL, SYNTHETIC)
_STRAY = (".", "~$", "Thumbs.db", "desktop.ini")  # What spreadsheets and file managers leave.


@dataclass(frozen=True)
class Dataset:
    misconceptions: pd.DataFrame
    distractors: pd.DataFrame
    subjects: pd.DataFrame
    synthetic: pd.DataFrame


def required_table(folder: Path, stem: str) -> Path:
    if path := find_table(folder, stem):
        return path
    raise InputError(f"{folder / stem}.csv is missing")


def reviewed_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in (folder / "reviewed").rglob("*")
        if path.is_file()
        and path.suffix != ".md"
        and not any(part.startswith(_STRAY) for part in path.relative_to(folder).parts)
    )


def read_folder(folder: Path, columns: Mapping[str, str | list[str]] | None = None) -> Dataset:
    train_file, bank_file = (required_table(folder, stem) for stem in REQUIRED)
    test_file, tree, explanations, rationales = (find_table(folder, stem) for stem in OPTIONAL)
    choices = ColumnChoices(columns)
    labels = LabelReader(read_bank(bank_file, explanations, choices))
    verdicts = confirmed(labels.read(reviewed_files(folder), choices), labels.names)
    bank = labels.bank
    labelled = read_questions(train_file, bank, need_labels=True, choices=choices)
    train = with_verdicts(labelled, verdicts, labels.names)
    test = read_questions(test_file, choices=choices).rows if test_file else schema.distractors([])
    rows = pd.concat([train, test.assign(id="test:" + test["id"], label="", split="test")])
    if rationales:
        rows = attach_rationales(rows.reset_index(drop=True), rationales)
        _refuse_shared_rationales(rows, rationales)
    synthetic = _read_synthetic(find_table(folder, SYNTHETIC), bank, choices)
    choices.check_used()
    return Dataset(bank, rows, read_subjects(tree), synthetic)


def _read_synthetic(path: Path | None, bank: pd.DataFrame, choices: ColumnChoices) -> pd.DataFrame:
    """The labelled wrong answers, and a rejected row for each of the file's bad ones."""
    faults: list[InputError] = []
    rows = (
        schema.records(read_questions(path, bank, True, faults.append, choices).rows)
        if path
        else []
    )
    rows = [row | {"id": f"{IMPORTED}:{row['id']}"} for row in rows if row["label"]]
    rows += [{"reason": "bad_row", "detail": str(fault)} for fault in faults]
    return schema.text_table(
        [row | {"source": IMPORTED, "split": "train"} for row in rows], COLUMNS
    )


def _refuse_shared_rationales(rows: pd.DataFrame, path: Path) -> None:
    """The two question files may number their questions alike, unless that confuses rationales."""
    explained = rows[rows["rationale"] + rows["summary"] != ""]
    keys = schema.answer_ids(
        explained.drop_duplicates(["question_id", "option", "question", "wrong"])
    )
    if keys.duplicated().any():
        raise InputError(
            f"{path}: {keys[keys.duplicated()].iloc[0]} names one answer in train and another in "
            "test; give the test questions ids of their own"
        )
