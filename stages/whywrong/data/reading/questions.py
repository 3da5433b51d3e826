"""Read a file of questions, in whatever layout, into one row for each wrong answer."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.notes import notes
from whywrong.data.reading import layouts
from whywrong.data.reading.answers import answers_of
from whywrong.data.reading.columns import ColumnChoices, Layout
from whywrong.data.reading.pictures import tell_pictures_apart
from whywrong.data.reading.tables import OnBadRow, Record, Source, Table, clean, read_table, refuse
from whywrong.data.schema import Row
from whywrong.data.verdicts import NONE
from whywrong.errors import InputError

_RATIONALES = Layout(["QuestionId_Answer", "Rationale"], ["Summary", "OtherRationales"])
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_RETYPED = re.compile(
    rf"#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A|ERROR!)|Err:\d+|\d\d?-{_MONTH}|{_MONTH}-\d\d"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Questions:
    rows: pd.DataFrame
    """One for each wrong answer, in the file's order."""
    own_columns: list[tuple[str, list[str]]]
    """Each heading that was not read, with its cell for each of those rows."""
    table: Table
    places: list[tuple[Record, str]]
    """For each of those rows, its record in the table, and the column for its label."""
    label_columns: list[str]


def read_questions(
    source: Source,
    bank: pd.DataFrame | None = None,
    need_labels: bool = False,
    on_bad_row: OnBadRow = refuse,
    choices: ColumnChoices | None = None,
) -> Questions:
    """With `bank`, a label must be the id or the name of one of its misconceptions.

    With `on_bad_row`, a faulty row is passed to it and dropped. Otherwise it is an error.
    """
    table = read_table(source, layouts.QUESTIONS, choices, on_bad_row)
    strict, layout = on_bad_row is refuse, answers_of(table, need_labels)
    table.announce([*layouts.COMMON, *layout.columns])
    id_of = None if bank is None else schema.ids_by_label(bank)
    numbered = strict and any(record.id("QuestionId") for record in table.records)
    rows: list[Row] = []
    sources: list[Record] = []
    earlier: dict[str, dict[str, Record]] = defaultdict(dict)
    for position, record in enumerate(table.records, 1):
        try:
            question = question_of(record, "" if numbered else f"row{position}")
            siblings = earlier[question["question_id"]]
            answers = [_checked(record, each, id_of) for each in layout.read(record, siblings)]
        except InputError as fault:
            on_bad_row(fault)
            continue
        for answer in answers:
            siblings[answer["option"]] = record
            rows.append(question | answer | {"id": f"{question['question_id']}_{answer['option']}"})
            sources.append(record)
    tell_pictures_apart(rows, sources)
    if strict:
        _check_whole(table, rows, sources)
    used = {table.match.positions.get(column) for column in [*layouts.COMMON, *layout.columns]}
    own = [
        (clean(heading), [clean(record.at(at)) for record in sources])
        for at, heading in enumerate(table.header.raw)
        if at not in used and heading.strip()
    ]
    places = [(record, row["column"]) for record, row in zip(sources, rows, strict=True)]
    return Questions(schema.distractors(rows), own, table, places, layout.label_columns)


def attach_rationales(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Fill in what the file has. Any row may be absent from it, and it may hold other rows."""
    found = {
        re.sub(r"(?:\.0)?(_[A-Za-z])$", lambda end: end[1].upper(), key): record
        for key, record in read_table(path, _RATIONALES).by_id("QuestionId_Answer").items()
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


def question_of(record: Record, fallback_id: str) -> Row:
    if not fallback_id:
        record.filled_id("QuestionId")
    return {
        "question_id": record.id("QuestionId") or fallback_id,
        "construct_id": record.id("ConstructId"),
        "construct": record["ConstructName"],
        "subject_id": record.id("SubjectId"),
        "subject": record["SubjectName"],
        "question": f"{record['Passage']}\n{record.filled('QuestionText')}".lstrip(),
        "source": "real",
    }


def warn_if_retyped(record: Record, answer: Row) -> None:
    for text in (answer["correct"], answer["wrong"]):
        if _RETYPED.fullmatch(text):
            log.warning(record.error(f"a spreadsheet has replaced an answer with {text}"))


def _checked(record: Record, answer: Row, id_of: dict[str, str] | None) -> Row:
    warn_if_retyped(record, answer)
    if id_of is None or not (label := answer["label"]):
        return answer
    if not (key := schema.label_id(label, id_of)) and label != NONE:
        cause = "the bank has no such id or name"
        raise record.error(f"unknown label {label[:80]} on answer {answer['option']}: {cause}")
    return answer | {"label": key}


def _check_whole(table: Table, rows: list[Row], sources: list[Record]) -> None:
    if not rows:
        raise table.header.error("there is no question below the header")
    first: dict[str, Record] = {}
    noted: dict[str, dict[int, None]] = defaultdict(dict)
    for row, record in zip(rows, sources, strict=True):
        if (other := first.setdefault(row["id"], record)) is not record:
            raise record.error(f"{row['id']} also names an answer in row {other.number}")
        for note in notes(row):
            noted[note][record.number] = None
    for note, numbers in noted.items():
        listed = ", ".join(map(str, list(numbers)[:10]))
        more = f" and {len(numbers) - 10:,} more" if len(numbers) > 10 else ""
        log.warning(f"{table.header.source}, row {listed}{more}: {note}")
