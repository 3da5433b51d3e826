"""`tag` loses nobody's work, and says what it could not read at face value."""

import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

from exports import FILES, keyed
from projects import ROOT, SAMPLE, Project, shell
from whywrong import Diagnoser, InputError
from whywrong.cli import app
from whywrong.data.notes import NO_PICTURE, SAME, SHORTENED
from whywrong.files import atomic, write_text
from whywrong.tagging.outputs import replacing
from whywrong.tagging.sheets import write_sheet

MODEL = ROOT / "tests/released/format2"
ODD = [
    ["Halve 8", "4", "16", "8", "x"],
    ["Halve 8", "4", " 4", "8", "x"],
    ['<img src="a.png"> Halve it', "4", "2", "=9", "x"],
    ["Halve 8", "4", "1 + " * 160, "8", "x"],
]
COLUMNS = ["QuestionText", "CorrectAnswerText", "WrongAnswerText", "=Year", "Note"]


def tag(questions, output, *options, model=MODEL):
    arguments = ["tag", questions, "--model", model, "--output", output, *options]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def questions(tmp_path):
    write_text(tmp_path / "q.csv", FILES["plain.csv"])
    return tmp_path / "q.csv"


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_only_an_unedited_output_is_replaced_unless_forced(questions, tmp_path, name):
    output = tmp_path / name
    tag(questions, output)
    tag(questions, output)
    if name == "out.csv":
        output.write_bytes(output.read_bytes().replace(b"True", b"Checked"))
    else:
        book = load_workbook(output)
        book.active["E2"] = "Checked"
        book.save(output)
    edited = output.read_bytes()
    with pytest.raises(InputError, match=r"has been edited.*--force"):
        tag(questions, output, model="no such model, which is never opened")
    assert output.read_bytes() == edited
    tag(questions, output, "--force")
    assert output.read_bytes() != edited


def test_a_sheet_that_is_saved_during_a_run_is_kept_and_so_are_the_tags(tmp_path):
    output = tmp_path / "out.csv"
    with (
        pytest.raises(InputError, match=r"tags are in .*out-2.csv"),
        replacing(output, True) as draft,
    ):
        draft.write_text("tags")
        output.write_text("verdicts")
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["tags", "verdicts"]


def test_an_output_that_cannot_be_written_is_noticed_before_any_work(questions, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for output, message in {
        questions / "out.csv": "cannot write",
        tmp_path / "folder.csv": "is a folder",
    }.items():
        with pytest.raises(InputError, match=message):
            tag(questions, output, model="no such model")


def test_a_killed_writers_scratch_is_cleared_and_a_live_ones_is_not(tmp_path):
    script = (
        "import sys, time; from whywrong.files import atomic\n"
        "with atomic(sys.argv[1]) as draft:\n"
        "    draft.write_text('half'); print(flush=True); time.sleep(60)"
    )
    command = [sys.executable, "-c", script, tmp_path / "killed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write_text(tmp_path / "first", "")
        assert len(list(tmp_path.glob(".partial-*"))) == 1
        os.kill(writer.pid, signal.SIGKILL)
    with atomic(tmp_path / "outer") as draft:
        write_text(tmp_path / "inner", "")
        draft.write_text("")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "inner", "outer"]


def test_odd_rows_are_flagged_and_the_users_columns_are_kept(tmp_path):
    pd.DataFrame(ODD, columns=COLUMNS).to_csv(tmp_path / "q.csv", index=False)
    tag(tmp_path / "q.csv", tmp_path / "out.csv")
    sheet = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert list(sheet["Note"]) == ["", SAME, NO_PICTURE, SHORTENED]
    assert list(sheet["Misconception1"] + sheet["Probability1"] == "") == [
        False,
        True,
        False,
        False,
    ]
    assert list(sheet["NeedsReview"][1:]) == ["True"] * 3
    assert list(sheet["'=Year"]) == ["8", "8", "'=9", "8"]
    assert (sheet["WrongAnswer"][3], sheet["Note (yours)"][0]) == (ODD[3][2].strip(), "x")
    tag(tmp_path / "q.csv", tmp_path / "out.xlsx")
    assert load_workbook(tmp_path / "out.xlsx").active["F3"].value is None


def test_the_diagnoser_gives_no_diagnosis_for_the_correct_answer():
    diagnoser = Diagnoser.load(MODEL)
    with pytest.raises(InputError, match="the same as the correct one"):
        diagnoser.diagnose("Halve 1", r"\(\frac{1}{2}\)", "<p>1/2</p>")
    found = diagnoser.tag(pd.DataFrame(ODD[:2], columns=COLUMNS), top=3)
    assert list(found["QuestionId_Answer"]) == ["row1_1"] * 3 + ["row2_1"]
    assert list(found.iloc[3][["MisconceptionId", "MisconceptionName"]]) == ["", SAME]
    assert diagnoser.diagnose("Why\ud83d", "1", "2") == diagnoser.diagnose("Why\ufffd", "1", "2")


def test_a_workbook_takes_any_text_and_says_where_it_cut(tmp_path, caplog):
    texts = pd.Series(["a\uffff\ud83d\x01b", "😀" * 20_000], dtype=object)
    write_sheet(tmp_path / "out.xlsx", pd.DataFrame({"Text": texts}))
    _, odd, long = (cell.value for cell in load_workbook(tmp_path / "out.xlsx").active["A"])
    assert odd == "a   b"
    assert len(long.encode("utf-16-le")) // 2 <= 32_767
    assert long.endswith(
        f"[cut: {20_000 - long.count('😀'):,} more characters are in the input file]"
    )
    assert "is cut" in caplog.text


def test_chosen_columns_serve_the_questions_and_the_bank_and_a_slip_is_named(tmp_path):
    write_text(tmp_path / "q.csv", keyed("Frage,A,B,C,Key", "B", "C"))
    write_text(tmp_path / "bank.csv", "Nr,Fehler\n7,Halves\n8,Doubles\n")
    options = ["--bank", tmp_path / "bank.csv"]
    options += [f"--column={pair}" for pair in ("QuestionText=Frage", "MisconceptionName=Fehler")]
    tag(tmp_path / "q.csv", tmp_path / "out.csv", *options, "--column", "MisconceptionId=Nr")
    assert set(pd.read_csv(tmp_path / "out.csv")["Id1"]) <= {7, 8}
    with pytest.raises(InputError, match="SubjectName=Thema applies to no file"):
        tag(tmp_path / "q.csv", tmp_path / "out.csv", *options, "--column", "SubjectName=Thema")
    found = Diagnoser.load(MODEL, ["Halves", "Doubles"]).tag(
        tmp_path / "q.csv", columns={"QuestionText": "Frage"}
    )
    assert set(found["MisconceptionId"]) == {"M1", "M2"}


def test_a_project_reads_other_headings_and_a_preset_keeps_them(warm, tmp_path):
    (tmp_path / "data").mkdir()
    questions = pd.read_csv(SAMPLE / "train.csv", dtype=str, keep_default_na=False)
    questions = questions.rename(columns={"QuestionText": "Frage: 1", "CorrectAnswer": "Key"})
    questions.to_json(tmp_path / "data/train.json", orient="records")
    write_text(
        tmp_path / "data/misconception_mapping.csv",
        (SAMPLE / "misconception_mapping.csv").read_text(),
    )
    options = ["--data", tmp_path / "data", "--column", "QuestionText=Frage: 1"]
    project = Project.create(tmp_path / "project", *options)
    shell("whywrong", "preset", "demo", cwd=project.folder)
    assert "reading 'Key' as CorrectAnswer" in project.dvc("repro", "read_tables")
    rows = pd.read_parquet(project.folder / "data/tables/distractors.parquet")
    assert set(rows["question"]) == set(questions["Frage: 1"])
