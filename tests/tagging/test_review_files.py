"""The page's file of verdicts loses nothing, and the export is the user's own file."""

import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font

from exports import EXPECTED, FILES
from whywrong.data import schema
from whywrong.data.reading.labels import LabelReader
from whywrong.data.verdicts import added, answer_key
from whywrong.errors import InputError
from whywrong.files import write_text
from whywrong.tagging.inputs import read_answers
from whywrong.tagging.labels import Labels
from whywrong.tagging.review.label_file import Change, LabelFile, prepare
from whywrong.tagging.review.tagged_copy import tagged_copy

BANK = schema.misconceptions(
    {"id": k, "name": n} for k, n in [("1", "Doubles"), ("2", "=Adds <br>")]
)
TEXTS = ["16", "=2+2", "'-x", 'a "b",\nc', "<br>", "&lt;", "NA", "é😀"]
COLUMNS = ["QuestionText", "CorrectAnswerText", "WrongAnswerText", "MisconceptionId"]


def opened(path):
    prepare(path)
    return LabelFile(path, LabelReader(BANK))


def give(file, labels):
    blank = dict.fromkeys(schema.DISTRACTOR_COLUMNS, "") | {"question": "Halve 8", "correct": "4"}
    rows = [blank | {"wrong": wrong, "label": label} for wrong, label in labels.items()]
    with file.locked():
        file.save({answer_key(row): Change(row, frozenset()) for row in rows})


def on_disk(path):
    return {each.row["wrong"]: each.label for each in Labels(BANK, [path]).confirmed.values()}


@given(
    st.lists(
        st.tuples(
            st.integers(0, 1),
            st.dictionaries(
                st.sampled_from(TEXTS), st.sampled_from(["1", "2", "none", ""]), max_size=2
            ),
        ),
        max_size=8,
    )
)
def test_after_any_edits_by_two_writers_the_file_holds_the_latest_verdicts(tmp_path_factory, steps):
    path, expected = tmp_path_factory.mktemp("edits") / "labels.csv", {}
    files = opened(path), opened(path)
    for writer, labels in steps:
        give(files[writer], labels)
        expected = {wrong: label for wrong, label in (expected | labels).items() if label}
        fresh = Labels(BANK, [path]).given
        assert {k: v[0].place for k, v in files[writer].verdicts.items()} == {
            k: v[0].place for k, v in fresh.items()
        }
    assert on_disk(path) == expected
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert len(cells) == len(expected)
    assert not cells.map(lambda cell: cell.startswith("=")).to_numpy().any()


def test_writers_at_the_same_moment_lose_nothing(tmp_path):
    def write(start):
        file = opened(tmp_path / "labels.csv")
        for number in range(start, start + 10):
            give(file, {str(number): "1"})
            give(file, {str(number): "2"})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, [10, 20, 30]))
    assert on_disk(tmp_path / "labels.csv") == {str(number): "2" for number in range(10, 40)}


def test_a_file_that_excel_saved_keeps_its_own_columns_rows_and_mode(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text(
        "Who;" + ";".join(COLUMNS) + "\nAl;Halve 8;4;16;1\n\nBo;Halve 8;4;2;\nCy;Halve 8;4;6;1"
    )
    path.chmod(0o600)
    file = opened(path)
    for labels in ({"10": "2"}, {"16": "none"}, {"6": ""}):
        give(file, labels)
    assert on_disk(path) == {"16": "none", "10": "2"}
    assert list(pd.read_csv(path)["Who"].fillna("")) == ["Al", "Bo", "Cy", ""]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("labels", [{"10": "2"}, {"16": "2"}])
def test_a_write_that_fails_changes_nothing(tmp_path, monkeypatch, labels):
    def full(descriptor):
        raise OSError("No space left")

    give(file := opened(tmp_path / "labels.csv"), {"16": "1"})
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        give(file, labels)
    give(file, {"2": "1"})
    assert on_disk(file.path) == {"16": "1", "2": "1"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("sheet.xlsx", "x", "is not a .csv file"),
        ("questions.csv", FILES["plain.csv"], "has no column QuestionText"),
        ("titled.csv", "Title\n" + ",".join(COLUMNS), "has rows above its header"),
    ],
)
def test_another_kind_of_file_is_never_written_to(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        prepare(tmp_path / name)
    assert (tmp_path / name).read_text() == content


def exported(path):
    verdicts = [[*EXPECTED[0], "1"], [*EXPECTED[2], "none"], [*EXPECTED[3], "new: =Slips"]]
    labels = Labels(BANK, [pd.DataFrame(verdicts, columns=COLUMNS)])
    name, content = tagged_copy(path, read_answers(path), labels)
    (path.parent / name).write_bytes(content)
    return path.parent / name


@pytest.mark.parametrize("name", [*FILES, "frame.parquet"])
def test_the_export_of_any_layout_reads_back_with_its_tags(tmp_path, name):
    if name in FILES:
        write_text(tmp_path / name, FILES[name])
    else:
        pd.DataFrame(EXPECTED, columns=COLUMNS[:3]).assign(Year=7).to_parquet(tmp_path / name)
    export = exported(tmp_path / name)
    labels, rows = Labels(BANK, [export]), schema.records(read_answers(tmp_path / name).rows)
    found = [labels.label(answer_key(row)) for row in rows]
    assert found == ["1", "", "none", added("=Slips")["id"]]
    assert list(read_answers(export).rows["wrong"]) == [row["wrong"] for row in rows]


def test_a_column_of_names_under_the_users_heading_gets_names(tmp_path):
    frame = pd.DataFrame(EXPECTED, columns=["Question", "Correct answer", "Student answer"])
    frame.assign(Misconception=["", "Doubles", "", ""]).to_csv(tmp_path / "q.csv", index=False)
    export = exported(tmp_path / "q.csv")
    assert list(pd.read_csv(export).iloc[:, -1]) == ["Doubles", "Doubles", "none", "new: =Slips"]
    assert len(Labels(BANK, [export]).confirmed) == 4


def test_an_exported_text_file_keeps_every_cell_and_its_form(tmp_path):
    lines = [
        "\ufeffYear 7 bank",
        "Note;Stem;A;B;C;Key;Misconception A",
        " =1+1;<p>Halve 1/2</p>;1;1/4;2/4;B;2",
        "",
        '"a;b";Is -6 < x?;(2, 3);2;-10;C',
    ]
    (tmp_path / "q.csv").write_bytes("\r\n".join(lines).encode())
    assert exported(tmp_path / "q.csv").read_bytes().decode().split("\r\n") == [
        lines[0],
        lines[1] + ";MisconceptionBId;MisconceptionBName;MisconceptionCId;MisconceptionCName",
        lines[2].removesuffix("2") + "1;;;;",
        "",
        lines[4] + f";none;{added('=Slips')['id']};'=Slips;;",
        "",
    ]


def test_an_exported_workbook_keeps_its_sheets_formats_and_formulas(tmp_path):
    book = Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("Items")
    for row in [COLUMNS[:3], *EXPECTED[:3], [*EXPECTED[3], "A note with no heading"]]:
        sheet.append(row)
    sheet["A2"].font = Font(bold=True)
    sheet["C5"] = "=1+1"
    book.save(saved := io.BytesIO())
    with ZipFile(saved) as old, ZipFile(tmp_path / "q.xlsx", "w") as new:
        for name in old.namelist():  # As a spreadsheet stores the formulas' results.
            new.writestr(name, re.sub(b"<v ?/>|<v></v>", b"<v>2</v>", old.read(name)))
    export = exported(tmp_path / "q.xlsx")
    assert list(read_answers(export).rows["wrong"]) == [row[2] for row in EXPECTED]
    first, sheet = load_workbook(export)
    assert (first["A1"].value, sheet["A2"].font.bold) == ("=1+1", True)
    assert [cell.value for cell in sheet[1]][3:] == [None, "MisconceptionId", "MisconceptionName"]
    assert (sheet["D5"].value, sheet["F5"].value, sheet["F5"].data_type) == (
        "A note with no heading",
        "=Slips",
        "s",
    )


def test_exported_json_keeps_its_shape_and_its_numbers(tmp_path):
    item = '{"question": {"stem": "Halve 1/2", "choices": [1, "1/4", 0.50]}, "answer": "B"}'
    (tmp_path / "q.json").write_text(f'{{"title": "Quiz", "items": [{item}]}}')
    text = exported(tmp_path / "q.json").read_text()
    (found,) = json.loads(text)["items"]
    assert "0.50\n" in text
    assert found.items() >= (json.loads(item) | {"MisconceptionAName": "Doubles"}).items()
