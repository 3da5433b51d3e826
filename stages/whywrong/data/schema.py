"""The columns of the two text tables. Every cell is a string, and "" means unknown."""

from collections.abc import Iterable, Mapping

import pandas as pd

Row = dict[str, str]

MISCONCEPTION_COLUMNS = ["id", "name", "explanation"]
DISTRACTOR_COLUMNS = [
    "id",  # Unique within a run; rankings refer to it.
    "question_id",
    "option",  # The wrong answer's letter.
    "construct_id",
    "construct",
    "subject_id",
    "subject",
    "parents",  # The subject's ancestors, widest first.
    "question",
    "correct",
    "wrong",
    "label",  # A misconception's id.
    "rationale",  # An account of the error, written without the label.
    "summary",  # Its short form.
    "other_rationales",  # Further accounts, by other models.
    "source",  # "real", or the name of a synthetic set.
    "split",  # "train", "tune", "validation" or "test".
]


def misconceptions(rows: Iterable[Mapping[str, str]]) -> pd.DataFrame:
    return text_table(rows, MISCONCEPTION_COLUMNS)


def distractors(rows: Iterable[Mapping[str, str]]) -> pd.DataFrame:
    return text_table(rows, DISTRACTOR_COLUMNS)


def text_table(rows: Iterable[Mapping[str, str]], columns: list[str]) -> pd.DataFrame:
    cells = [[row.get(column, "") for column in columns] for row in rows]
    return pd.DataFrame(cells, columns=columns, dtype="str")


def records(table: pd.DataFrame) -> list[Row]:
    """Several times as fast as `to_dict`, which boxes each cell in turn."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


def answer_ids(rows: pd.DataFrame) -> "pd.Series[str]":
    """Kaggle's QuestionId_Answer, such as 12_B."""
    return rows["question_id"] + "_" + rows["option"]


def constructs(rows: pd.DataFrame) -> list[str]:
    """Each row's construct. A question with none is a group of its own."""
    return [
        row["construct_id"] or row["construct"] or f"question {row['question_id']}"
        for row in records(rows)
    ]


def names_by_id(bank: pd.DataFrame) -> dict[str, str]:
    return dict(zip(bank["id"].tolist(), bank["name"].tolist(), strict=True))


def ids_by_label(bank: pd.DataFrame) -> dict[str, str]:
    """For `label_id`. Of two misconceptions with one name, the name stands for the first."""
    pairs = reversed(names_by_id(bank).items())
    return {name_key(name): key for key, name in pairs} | {key: key for key in bank["id"]}


def label_id(label: str, ids: Mapping[str, str]) -> str:
    """The id of the misconception that a label gives by its id or by its name, or else ""."""
    return ids.get(label) or ids.get(name_key(label), "")


def name_key(name: str) -> str:
    return " " + " ".join(name.casefold().split()).rstrip(".")  # No id has a space.


def canonical_ids(bank: pd.DataFrame) -> dict[str, str]:
    """Map each id to the first id with the same name, so that duplicates count as one."""
    first = bank.groupby(bank["name"].str.casefold().str.rstrip("."))["id"].transform("first")
    return dict(zip(bank["id"], first, strict=True))
