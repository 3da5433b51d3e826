"""Files as people save them read the same as clean ones, and bad ones name their fault."""

import csv
import datetime
import io
import json
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from projects import SAMPLE
from whywrong.data.reading import limits
from whywrong.data.reading.bank import read_bank
from whywrong.data.reading.columns import ColumnChoices
from whywrong.data.reading.folder import read_folder
from whywrong.data.reading.number_formats import displayed_number
from whywrong.data.reading.questions import attach_rationales, read_questions
from whywrong.data.schema import canonical_ids, misconceptions
from whywrong.errors import InputError

CLEAN = """\
QuestionId,CorrectAnswer,QuestionText,AnswerAText,AnswerBText,AnswerCText,MisconceptionAId,MisconceptionBId,MisconceptionCId
1,A,"Halve £1, then; say
""half"" é",1/2,None,007,,1672,
q9,C,Solve,=2+2,NA,-3+x,5,,
"""
ROWS = list(csv.reader(io.StringIO(CLEAN)))
LONG = ["QuestionText", "CorrectAnswerText", "WrongAnswerText"]
BANK = misconceptions([{"id": "5", "name": "Halves"}, {"id": "1672", "name": "Doubles"}])


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(tmp_path, content, name="train.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_questions(path, BANK, need_labels=True).rows


def workbook(path, *sheets):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_answers_stay_text(tmp_path):
    rows = read(tmp_path, CLEAN)
    assert rows[["id", "correct", "wrong", "label"]].to_numpy().tolist() == [
        ["1_B", "1/2", "None", "1672"],
        ["1_C", "1/2", "007", ""],
        ["q9_A", "-3+x", "=2+2", "5"],
        ["q9_B", "-3+x", "NA", ""],
    ]


SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "semicolons": delimited(ROWS, delimiter=";"),
    "semicolons, all quoted": delimited(ROWS, delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs": delimited(ROWS, delimiter="\t"),
    "header case and spacing": CLEAN.replace("QuestionId", " question id").replace(
        "AText", "_a_text".upper()[1:]
    ),
    "blank rows": delimited([ROWS[0], [], ROWS[1], [""] * 9, ROWS[2], []]),
    "title": "Autumn term, set 2\n\n" + CLEAN,
    "float ids": CLEAN.replace("1672", "1672.0").replace("\n1,", "\n1.0,"),
    "NA for no label": CLEAN.replace(",,1672,", ",NA,1672,NA"),
    "names as labels": CLEAN.replace("1672", "doubles."),
    "lower-case letter": CLEAN.replace("1,A,", "1,a,"),
    "index column": delimited([["", *ROWS[0]], [0, *ROWS[1]], [1, *ROWS[2]]]),
    "an empty option": delimited([[*ROWS[0], "AnswerDText", "MisconceptionDId"], *ROWS[1:]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, form):
    pd.testing.assert_frame_equal(read(tmp_path, SAVED[form]), read(tmp_path, CLEAN))


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".parquet"])
def test_other_formats_read_the_same(tmp_path, suffix):
    path = tmp_path / f"train{suffix}"
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).assign(MisconceptionBId=[1672, None])
    if suffix == ".xlsx":
        workbook(path, [["Notes"]], [["A title"], [], *ROWS])
    elif suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_parquet(path)
    pd.testing.assert_frame_equal(read_questions(path).rows, read(tmp_path, CLEAN))


def test_one_row_per_wrong_answer_reads_the_same(tmp_path):
    clean = read(tmp_path, CLEAN)
    names = {
        "question_id": "QuestionId", "option": "Option", "question": "QuestionText",
        "correct": "CorrectAnswerText", "wrong": "WrongAnswerText", "label": "MisconceptionId",
    }  # fmt: skip
    long = clean[list(names)].rename(columns=names).to_csv(index=False)
    pd.testing.assert_frame_equal(read(tmp_path, long), clean)


@pytest.mark.parametrize("letters", ["AB", "ABCDEF"])
def test_two_to_six_options(letters):
    options = {f"Answer{letter}Text": letter.lower() for letter in letters}
    frame = pd.DataFrame([{"QuestionId": 1, "QuestionText": "?", "CorrectAnswer": "A"} | options])
    assert "".join(read_questions(frame).rows["option"]) == letters[1:]


def test_a_workbook_gives_numbers_as_it_shows_them(tmp_path, caplog):
    header = ["QuestionText", "CorrectAnswerText", "WrongAnswerText"]
    book = workbook(
        tmp_path / "q.xlsx", [header, ["a", 0.5, 0.5], ["b", 1.5, datetime.date(2026, 1, 2)]]
    )
    for cell, shown_as in {"B2": "0%", "C2": "0.00", "B3": "# ?/?"}.items():
        book.worksheets[1][cell].number_format = shown_as
    book.save(tmp_path / "q.xlsx")
    rows = read_questions(tmp_path / "q.xlsx").rows
    assert [*rows["correct"], rows["wrong"][0]] == ["50%", "1 1/2", "0.50"]
    assert "row 3: a cell is a date" in caplog.text


def test_a_destroyed_answer_is_reported_by_row(tmp_path, caplog):
    read(tmp_path, CLEAN.replace("=2+2", "#NAME?"))
    assert "row 3: a spreadsheet has replaced an answer with #NAME?" in caplog.text


FAULTS = {
    "row 1: the header has no column QuestionText": CLEAN.replace("QuestionText", "Wording"),
    "row 1: the header has no column CorrectAnswer": CLEAN.replace("CorrectAnswer", "Tick"),
    "row 1: the header has no column AnswerCText": CLEAN.replace("AnswerCText", "Other"),
    "row 1: the header has no column MisconceptionBId": CLEAN.replace("MisconceptionBId", "X"),
    "row 1: the column AnswerAText appears twice": CLEAN.replace("AnswerBText", "answer a text"),
    "row 2: unknown label 99 on answer B": CLEAN.replace("1672", "99"),
    "row 3: duplicate QuestionId 1, first used in row 2": CLEAN.replace("q9", "1.0"),
    "row 3: CorrectAnswer is 'E'": CLEAN.replace("q9,C", "q9,E"),
    "row 3: MisconceptionAId is 5, but answer A is the correct one": CLEAN.replace("q9,C", "q9,A"),
    "row 3: QuestionText is empty": CLEAN.replace("Solve", ""),
    "row 3: more cells than the header": CLEAN.replace("Solve", "Solve, now, this, one"),
    "row 3: a quote is stray": CLEAN.replace("Solve", '"Solve'),
    "row 3: a cell is over the limit": CLEAN.replace("Solve", "x" * 100_001),
    "line 2: the encoding is not UTF-8": CLEAN.encode("cp1252"),
    "row 1: there is no question": CLEAN.splitlines()[0],
    "row 1: no header": "",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file_and_row(tmp_path, message):
    with pytest.raises(InputError, match=f"train.csv, {message}"):
        read(tmp_path, FAULTS[message])


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1 GiB"):
        read_questions(tmp_path / "big.csv")


def test_two_sheets_of_questions_are_ambiguous(tmp_path):
    workbook(tmp_path / "q.xlsx", ROWS, ROWS)
    with pytest.raises(InputError, match="several sheets"):
        read_questions(tmp_path / "q.xlsx")


@given(st.text('ab ,;\t"\n\\=0.', min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_any_answer_survives_any_delimiter(tmp_path_factory, answer, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    header = ["QuestionText", "CorrectAnswerText", "WrongAnswerText"]
    path.write_text(delimited([header, [answer] * 3], delimiter=delimiter))
    assert read_questions(path).rows[["question", "wrong"]].to_numpy().tolist() == [[answer] * 2]


def test_the_bank_knows_duplicate_names_and_refuses_a_repeated_id():
    frame = pd.DataFrame({"MisconceptionId": [7, 3, 9], "MisconceptionName": ["A\nb", "c", "a b"]})
    assert canonical_ids(read_bank(frame)) == {"7": "7", "3": "3", "9": "7"}
    with pytest.raises(InputError, match="row 3: duplicate MisconceptionId 7"):
        read_bank(frame.assign(MisconceptionId=[7, 3, 7]))


def test_any_row_may_lack_a_rationale(tmp_path):
    (tmp_path / "r.csv").write_text(
        "QuestionId_Answer,Rationale\nq9_a,Because\n1.0_C,So\n77_B,Elsewhere\n"
    )
    rows = attach_rationales(read(tmp_path, CLEAN), tmp_path / "r.csv")
    assert list(rows["rationale"]) == ["", "So", "Because", ""]


def test_a_rationale_cannot_stand_for_two_questions(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "data")
    first = read_folder(folder).distractors.iloc[0]
    (folder / "test.csv").write_text(
        f"QuestionId,Option,QuestionText,CorrectAnswerText,WrongAnswerText\n"
        f"{first['question_id']},{first['option']},Another question,1,2\n"
    )
    assert read_folder(folder).distractors["id"].is_unique
    (folder / "teacher/rationales.csv").write_text(
        f"QuestionId_Answer,Rationale\n{first['id']},x\n"
    )
    with pytest.raises(InputError, match="one answer in train and another in test"):
        read_folder(folder)


def test_a_title_row_and_a_second_sheet_do_not_pass_for_the_header(tmp_path):
    workbook(tmp_path / "q.xlsx", [["Question", "Topic"], ["1", "x"]], [["Topic", "A", "B"], *ROWS])
    pd.testing.assert_frame_equal(read_questions(tmp_path / "q.xlsx").rows, read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (2.5, "0", "3"), (-2.5, "0", "-3"), (0.125, "0.00", "0.13"), (1.005, "0.00", "1.01"),
        (-0.001, "0.0", "0.0"), (0.5, "#.##", ".5"), (45, "000", "045"), (0.0625, "0.0%", "6.3%"),
        (0.5, "?/8", "4/8"), (1.5, "# ?/4", "1 2/4"), (0.3, "# ??/100", "30/100"),
        (-1.75, r"#\ ??/??", "-1 3/4"), (2, "# ?/?", "2"), (1.25, "?/?", "5/4"),
        (3.5, '"£"#,##0.00', "£3.50"), (1234.5, "[$£-809]#,##0.00", "£1,234.50"),
        (2.5, r"#,##0.00\ [$€-407]", "2.50 €"), (1234567, "#,##0,", "1,235"),
        (-3.5, r'_-"£"* #,##0.00_-;\-"£"* #,##0.00_-;_-"£"* "-"??_-;_-@_-', "-£3.50"),
        (-2, "0;[Red](0)", "(2)"), (0, '0;-0;"nil"', "nil"), (5, '[>9]0"+";0.0', "5.0"),
        (3, '0 "cm"', "3 cm"), (45, "0°", "45°"), (7, 'General" m"', "7 m"), (7, "@", "7"),
        (12345, "0.00E+00", "1.23E+04"), (0.00999, "0.0E+0", "1.0E-2"), (930, r"00\:00", "09:30"),
        (0.1 + 0.2, "General", "0.3"), (1 / 3, "General", "0.333333333"),
        (1e-05, "General", "0.00001"), (1234567890123, "General", "1234567890123"),
        (datetime.time(9, 5), "hh:mm", "09:05"), (datetime.time(0, 2, 30), "mm:ss", "02:30"),
        (datetime.timedelta(hours=26), "[h]:mm", "26:00"), (True, "General", "TRUE"),
        (datetime.datetime(2026, 3, 4), "dd/mm/yyyy", "04/03/2026"),
        (CellRichText("5", TextBlock(InlineFont(vertAlign="superscript"), "2"), "4"), "@", "5^2 4"),
    ],
)  # fmt: skip
def test_a_cell_reads_as_a_spreadsheet_displays_it(tmp_path, value, code, shown):
    book = workbook(tmp_path / "q.xlsx", [LONG, ["Why?", "right", value]])
    book.worksheets[1]["C2"].number_format = code
    book.save(tmp_path / "q.xlsx")
    assert list(read_questions(tmp_path / "q.xlsx").rows["wrong"]) == [shown]


@given(
    st.floats(allow_nan=False) | st.integers(),
    st.lists(st.sampled_from([*'0#?.,%/; "@\\8', "E+", "[<5]", "[$£]", "General"])).map("".join),
)
def test_any_number_has_a_display_in_any_format(value, code):
    assert isinstance(displayed_number(value, code), str)


def test_a_small_file_that_expands_past_a_limit_is_refused(tmp_path, monkeypatch):
    workbook(tmp_path / "wide.xlsx", [[*LONG, *["x"] * 5000], ["a", "b", "c"]])
    repeated = pa.DictionaryArray.from_arrays([0] * 3000, ["x" * 50_000])
    table = pa.table(dict.fromkeys(LONG, repeated))
    pq.write_table(table, tmp_path / "big.parquet", compression="zstd", store_schema=False)
    pq.write_table(table, tmp_path / "categories.parquet", compression="zstd")
    pq.write_table(pa.table({"QuestionText": pa.nulls(2_000_000)}), tmp_path / "long.parquet")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1 << 27)
    monkeypatch.delattr(pd, "read_parquet")  # None may be read whole.
    for name, limit in {
        "wide.xlsx": "1,000 columns",
        "big.parquet": "1 GiB",
        "categories.parquet": "1 GiB",
        "long.parquet": "1,100,000 rows",
    }.items():
        with pytest.raises(InputError, match=f"{name}.* limit of {limit}"):
            read_questions(tmp_path / name)


def test_thousands_of_answers_may_share_one_id():
    frame = pd.DataFrame(
        [["Why?", "0", str(n), "1"] for n in range(1, 8001)], columns=[*LONG, "QuestionId"]
    )
    assert list(read_questions(frame).rows["id"][-2:]) == ["1_7999", "1_8000"]


def test_characters_that_cannot_be_stored_are_replaced(tmp_path):
    line = dict(zip(LONG, ["Why\uffff?\ud83d", "1\0", "2"], strict=True))
    (tmp_path / "q.jsonl").write_text(json.dumps(line))
    (row,) = read_questions(tmp_path / "q.jsonl").rows.itertuples()
    assert (row.question, row.correct) == ("Why?\ufffd", "1")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bank.txt", "Adds, then halves\n\nHalves\n"),
        ("bank.csv", 'Misconception\n"Adds, then halves"\nHalves\n'),
        ("bank.csv", "Name\nAdds, then halves\nHalves\n"),
        ("bank.csv", 'Topic,Description\nSums,"Adds, then halves"\nSums,Halves\n'),
        ("bank.json", '["Adds, then halves", "Halves"]'),
        ("bank.json", '{"misconceptions": [{"name": "Adds, then halves"}, {"name": "Halves"}]}'),
    ],
)
def test_a_bank_may_be_a_bare_list_of_names(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    found = read_bank(tmp_path / name)[["id", "name"]].to_numpy().tolist()
    assert found == [["M1", "Adds, then halves"], ["M2", "Halves"]]


def test_a_banks_plain_headings_are_understood_and_strange_ones_are_not_taken_for_names(tmp_path):
    (tmp_path / "bank.csv").write_text("Code,Title,Description\nF1,Halves,Why\n")
    assert read_bank(tmp_path / "bank.csv").to_numpy().tolist() == [["F1", "Halves", "Why"]]
    (tmp_path / "bank.csv").write_text("Nr,Fehler\n7,Halves\n")
    with pytest.raises(InputError, match=r"it has 'Nr', 'Fehler'.*--column MisconceptionName="):
        read_bank(tmp_path / "bank.csv")
    choices = ColumnChoices({"MisconceptionId": "Nr", "MisconceptionName": "Fehler"})
    assert list(read_bank(tmp_path / "bank.csv", choices=choices)["id"]) == ["7"]
