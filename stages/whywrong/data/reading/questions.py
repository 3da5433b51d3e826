"""Read questions, laid out as Kaggle's or one wrong answer to a row, into distractors."""

import logging
import re
from collections.abc import Container, Iterator
from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.reading.tables import OnBadRow, Record, Source, Table, read_table, refuse
from whywrong.data.schema import Row
from whywrong.errors import InputError

_LETTERS = "ABCDEFGHIJ"
_OPTIONAL = [
    *("QuestionId", "ConstructId", "ConstructName", "SubjectId", "SubjectName", "CorrectAnswer"),
    *(f"Answer{letter}Text" for letter in _LETTERS),
    *(f"Misconception{letter}Id" for letter in _LETTERS),
    *("CorrectAnswerText", "WrongAnswerText", "Option", "MisconceptionId", "Rationale", "Summary"),
]
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A|ERROR!)|Err:\d+")

log = logging.getLogger(__name__)


def read_questions(
    source: Source,
    labels: Container[str] | None = None,
    need_labels: bool = False,
    on_bad_row: OnBadRow = refuse,
) -> pd.DataFrame:
    """One row per wrong answer, in the file's order.

    With `labels`, a label outside them is an error. With `on_bad_row`, a faulty row is passed to
    it and dropped, and ids are optional; otherwise the first fault is raised.
    """
    table = read_table(source, ["QuestionText"], _OPTIONAL, on_bad_row)
    strict = on_bad_row is refuse
    long = table.has("WrongAnswerText")
    if long:
        table.require("CorrectAnswerText", *["MisconceptionId"] * need_labels)
    else:
        _require_options(table, need_labels)
    if strict and not long:
        table.require("QuestionId")
    rows: list[Row] = []
    earlier: dict[str, list[Record]] = {}
    for position, record in enumerate(table.records, 1):
        try:
            numbered = not strict or not table.has("QuestionId")
            question = _question(record, f"row{position}" if numbered else "")
            siblings = earlier.setdefault(question["question_id"], [])
            answers = [_long(record, siblings)] if long else list(_wide(record, siblings))
            for answer in answers:
                _check_answer(record, answer, labels)
        except InputError as fault:
            on_bad_row(fault)
            continue
        siblings.append(record)
        for answer in answers:
            rows.append(question | answer | {"id": f"{question['question_id']}_{answer['option']}"})
    if strict and not rows:
        raise table.header.error("there is no question below the header")
    return schema.distractors(rows)


def attach_rationales(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Fill in what the file has. Any row may be absent from it, and it may hold other rows."""
    table = read_table(path, ["QuestionId_Answer", "Rationale"], ["Summary", "OtherRationales"])
    found = {
        re.sub(r"(?:\.0)?(_[A-Za-z])$", lambda end: end[1].upper(), key): record
        for key, record in table.by_id("QuestionId_Answer").items()
    }
    keys = schema.answer_ids(rows)
    if found and not any(key in found for key in keys):
        log.warning(f"{path}: no QuestionId_Answer matches a wrong answer, such as {keys.iloc[0]}")
    rows = rows.copy()
    columns = {
        "Rationale": "rationale",
        "Summary": "summary",
        "OtherRationales": "other_rationales",
    }
    for header, column in columns.items():
        texts = keys.map({key: record[header] for key, record in found.items() if record[header]})
        rows[column] = texts.astype("str").fillna(rows[column])
    return rows


def _require_options(table: Table, need_labels: bool) -> None:
    used = [x for x in _LETTERS if table.has(f"Answer{x}Text") or table.has(f"Misconception{x}Id")]
    letters = _LETTERS[: _LETTERS.index(max([*used, "B"])) + 1]
    table.require("CorrectAnswer", *(f"Answer{letter}Text" for letter in letters))
    if need_labels:
        table.require(*(f"Misconception{letter}Id" for letter in letters))


def _question(record: Record, fallback_id: str) -> Row:
    if not fallback_id:
        record.filled_id("QuestionId")
    return {
        "question_id": record.id("QuestionId") or fallback_id,
        "construct_id": record.id("ConstructId"),
        "construct": record["ConstructName"],
        "subject_id": record.id("SubjectId"),
        "subject": record["SubjectName"],
        "question": record.filled("QuestionText"),
        "source": "real",
    }


def _wide(record: Record, earlier: list[Record]) -> Iterator[Row]:
    if earlier:
        raise record.error(
            f"duplicate QuestionId {record.id('QuestionId')}, first used in row {earlier[0].number}"
        )
    right = record.filled("CorrectAnswer").upper()
    options = {letter: text for letter in _LETTERS if (text := record[f"Answer{letter}Text"])}
    if right not in options:
        raise record.error(
            f"CorrectAnswer is {right!r}, but the answers given are {', '.join(options) or 'none'}"
        )
    if len(options) < 2:
        raise record.error("there is no wrong answer")
    for letter in _LETTERS:
        label = record.id(f"Misconception{letter}Id")
        if label and (letter == right or letter not in options):
            cause = "is the correct one" if letter == right else "is empty"
            raise record.error(f"Misconception{letter}Id is {label}, but answer {letter} {cause}")
        if letter != right and letter in options:
            yield {
                "option": letter,
                "correct": options[right],
                "wrong": options[letter],
                "label": label,
            }


def _long(record: Record, earlier: list[Record]) -> Row:
    option = record["Option"].upper() or str(len(earlier) + 1)
    for position, other in enumerate(earlier, 1):
        if other["QuestionText"] != record["QuestionText"]:
            cause = f"names another question in row {other.number}"
            raise record.error(f"duplicate QuestionId {record.id('QuestionId')}, which {cause}")
        if option == (other["Option"].upper() or str(position)):
            raise record.error(f"duplicate Option {option}, first used in row {other.number}")
    return {
        "option": option,
        "correct": record.filled("CorrectAnswerText"),
        "wrong": record.filled("WrongAnswerText"),
        "label": record.id("MisconceptionId"),
        "rationale": record["Rationale"],
        "summary": record["Summary"],
    }


def _check_answer(record: Record, answer: Row, labels: Container[str] | None) -> None:
    if answer["label"] and labels is not None and answer["label"] not in labels:
        raise record.error(
            f"unknown label {answer['label']} on answer {answer['option']}: the bank has no such id"
        )
    for text in (answer["correct"], answer["wrong"]):
        if _SPREADSHEET_ERROR.fullmatch(text):
            log.warning(record.error(f"a spreadsheet has replaced an answer with {text}"))
