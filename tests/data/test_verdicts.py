"""Verdicts are read from any labelled file, go by their text, and join a project's data."""

import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects import SAMPLE
from whywrong.data import schema
from whywrong.data.formulas import escaped, unescaped
from whywrong.data.readable import readable
from whywrong.data.reading.columns import ColumnChoices
from whywrong.data.reading.folder import read_folder
from whywrong.data.reading.labels import LabelReader
from whywrong.data.reading.questions import read_questions
from whywrong.data.reading.tables import shown
from whywrong.data.splits import SplitSettings, assign_splits
from whywrong.data.verdicts import added, answer_key, confirmed
from whywrong.errors import InputError
from whywrong.files import write_text

BANK = schema.misconceptions({"id": k, "name": n} for k, n in [("1", "Doubles"), ("2", "Adds two")])
SHEET = "Question,CorrectAnswer,WrongAnswer,Verdict\n"
LONG = "QuestionText,CorrectAnswerText,WrongAnswerText,MisconceptionId,MisconceptionName\n"
PIECES = [
    r"\(", r"\)", "$", r"\$", r"\frac{1}{2}", "^{2}", "^", r"\pi", r"\neq", "x", "2", "<", "b", ">",
    "&lt;", "&amp;", "{", "}", "'", "=", "![a]()", r"\\", " ", "\n",
]  # fmt: skip


def key(question="Halve 8", correct="4", wrong="16", **ids):
    row = {"question": question, "correct": correct, "wrong": wrong}
    return answer_key(row | {"question_id": "1", "option": "A"} | ids)


def read(folder, *contents, bank=BANK):
    paths = [folder / f"{number}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        write_text(path, content)
    reader = LabelReader(bank)
    found = confirmed(reader.read(paths, ColumnChoices()), reader.names)
    return {verdict.row["wrong"]: verdict.label for verdict in found.values()}, reader.bank


def test_a_key_ignores_markup_spacing_and_ids():
    assert key(r"Halve  \( x^{2} + \frac{1}{3} \)") == key(
        "halve x²+1/3", question_id="9", option="C"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [("a", "A"), ("0.33", "0.33..."), ("2 1/2", "21/2"), ("5", "5!"), ("-3", "3"), ("0.5", "0.50")],
)
def test_answers_that_differ_have_different_keys(one, other):
    assert key(wrong=one) != key(wrong=other)


def test_pictures_that_may_differ_never_share_a_key():
    assert key("![]() Halve it") != key("![]() Halve it", question_id="2")
    options = {
        "AnswerAText": "![Right]()",
        "AnswerBText": "![Wrong](b)",
        "AnswerCText": "![Wrong](c)",
    }
    frame = pd.DataFrame([{"QuestionText": "Which is a kite?", "CorrectAnswer": "A"} | options])
    keys = set(map(answer_key, schema.records(read_questions(frame).rows)))
    assert len(keys) == 2
    columns = ["QuestionId", "Option", *LONG.split(",")[:4]]
    rows = [["7", x, "Which is a kite?", "![Right]()", "![Wrong]()", n] for x, n in ("B1", "C2")]
    verdicts = LabelReader(BANK).read([pd.DataFrame(rows, columns=columns)], ColumnChoices())
    assert {verdict.key for verdict in verdicts} == keys


def test_questions_that_differ_only_in_their_pictures_addresses_have_different_keys():
    picture = '<img src="{}.png" alt="A triangle">'.format
    stems = [f"{picture(name)} Find x" for name in "aba"]
    frame = pd.DataFrame({"QuestionText": stems, "CorrectAnswerText": "1", "WrongAnswerText": "2"})
    first, second, copy = map(answer_key, schema.records(read_questions(frame).rows))
    assert first == copy != second
    assert read_questions(frame[::2]).rows["wrong"].tolist() == ["2", "2"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_keeps_its_key_through_the_sheet(text):
    text = shown(text)
    assert unescaped(escaped(text)) == text
    assert key(wrong=unescaped(shown(escaped(readable(text))))) == key(wrong=text)


@pytest.mark.parametrize(
    "content",
    [
        SHEET + "Halve 8,4,16,doubles.\nHalve 8,4,'-x,None\nHalve 8,4,10,\n",
        "Our review\n\n" + SHEET.replace(",", ";") + "Halve 8;4;16;1.0\nHalve 8;4;'-x;none\n;;;\n",
        LONG + "Halve 8,4,16,1,Doubles\nHalve 8,4,-x,none,\nHalve 8,4,10,,\n",
        "Stem,A,B,C,Key,Misconception A,Misconception B,Misconception C,Verdict\n"
        "Halve 8,4,16,-x,A,,Doubles,none,Good\n",
    ],
)
def test_each_kind_of_file_gives_the_same_verdicts(tmp_path, content):
    assert read(tmp_path, content)[0] == {"16": "1", "-x": "none"}


def test_a_new_misconception_joins_the_bank_once_under_one_id(tmp_path):
    new = added("Squares it")["id"]
    found, bank = read(
        tmp_path,
        SHEET
        + "Halve 8,4,64,squares it\nHalve 3,1.5,9,New: Squares  it\nHalve 9,4.5,18,new: Doubles\n",
        LONG + f"Halve 5,2.5,25,{new},Squares it\n",
    )
    assert found == {"64": new, "9": new, "25": new, "18": "1"}
    assert list(bank["name"]) == ["Doubles", "Adds two", "Squares it"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SHEET + "Halve 8,4,16,Dubles\n", r"0.csv, row 2: unknown label.*Is it 'Doubles'\?.*new:"),
        (SHEET + "Halve 8,4,16,new:\n", "row 2: there is no name"),
        (SHEET + ",4,16,1\n", "row 2: QuestionText is empty"),
        (LONG + "Halve 8,4,16,2,Doubles\n", "row 2: the id 2 is 'Adds two' in this bank"),
        (
            "QuestionText,CorrectAnswerText,WrongAnswerText\nHalve 8,4,16\n",
            "no column MisconceptionId",
        ),
    ],
)
def test_a_label_that_is_in_doubt_is_refused_with_its_row(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_name_outlasts_the_reordering_of_a_bank_without_ids(tmp_path):
    bank = BANK.assign(id=["M2", "M1"])
    export = "Stem,A,B,Key,MisconceptionAId,MisconceptionBId,MisconceptionBName\nHalve 8,4,16,A,,"
    for start in (LONG + "Halve 8,4,16,", export):
        assert read(tmp_path, start + "M1,Doubles\n", bank=bank)[0] == {"16": "M2"}


def test_conflicts_are_reported_with_their_rows_and_count_for_nothing(tmp_path, caplog):
    first = SHEET + "Halve 8,4,16,1\nHalve 8,4,10,2\nHalve 1,1/2,02-Jan,1\n"
    found, _ = read(tmp_path, first, SHEET + "Halve 8,4,10,Adds two\nhalve  8,4,16,none\n")
    assert found == {"10": "2", "02-Jan": "1"}
    assert "0.csv, row 2 says 'Doubles'" in caplog.text
    assert "1.csv, row 3 says 'No misconception'" in caplog.text
    assert "row 4: a spreadsheet has replaced an answer with 02-Jan" in caplog.text


def test_a_verdict_overrules_only_the_file_that_its_reviewer_saw(tmp_path):
    old = SHEET + "Halve 8,4,16,Doubles\n"
    page = LONG.replace("\n", ",Replaces\n") + "Halve 8,4,16,2,,0.csv: Doubles\n"
    assert read(tmp_path, old, page)[0] == {"16": "2"}
    assert read(tmp_path, old, page, old)[0] == {}


def test_a_project_joins_verdicts_to_its_training_rows_before_the_split(tmp_path, real, caplog):
    folder = shutil.copytree(SAMPLE, tmp_path / "raw")
    old = real[:3][["question", "correct", "wrong", "construct"]].map(readable).to_numpy().tolist()
    new = [[f"Treble {n} quickly", "1", "2", old[0][3]] for n in ("one", "two")]
    sheet = pd.DataFrame(old + new, columns=[*SHEET.split(",")[:3], "ConstructName"])
    sheet["Verdict"] = ["new: Guesses", "none", real["label"][2], "Guesses", "none"]
    write_text(folder / "reviewed/may/sheet.csv", sheet.to_csv(index=False))
    write_text(folder / "reviewed/~$sheet.xlsx", "Excel's lock")
    write_text(folder / "reviewed/README.md", "From the May review")
    dataset = read_folder(folder)

    rows, guesses = dataset.distractors, added("Guesses")
    labels = rows.set_index("id")["label"]
    assert list(labels[real["id"][:3]]) == [guesses["id"], "", real["label"][2]]
    assert schema.records(dataset.misconceptions)[-1] == guesses
    assert caplog.text.count("says") == 4
    assert "sheet.csv, row 2 says 'Guesses', where" in caplog.text
    splits = assign_splits(rows, SplitSettings())
    assert (splits["label"] != "").sum() == len(real)
    joined = splits[splits["question"].str.endswith("quickly")]
    assert list(joined["label"]) == [guesses["id"]]
    assert joined["split"].item() == splits.set_index("id")["split"][real["id"][0]]
