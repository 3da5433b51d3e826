"""The Diagnoser, `tag`, `diagnose` and the model folder."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

from projects import ROOT, SAMPLE, shell
from whywrong import Diagnoser, InputError
from whywrong.cli import app
from whywrong.data import schema
from whywrong.data.rankings import Rankings
from whywrong.files import atomic
from whywrong.fusion.calibration import Calibration, Scaling
from whywrong.tagging.review_sheet import review_sheet
from whywrong.tagging.sheets import write_sheet
from whywrong.tagging.tags import Tags

QUESTION = ("Work out 1/2 + 1/3", "5/6", "2/5")
OWN_BANK = pd.DataFrame(
    {
        "MisconceptionId": ["T-1", "1", "F-2"],
        "MisconceptionName": [
            "Thinks an hour has 100 minutes",
            "Confuses the radius of a circle with its diameter",
            "Adds fractions by adding the numerators and the denominators",
        ],
    }
)


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    return shutil.copytree(
        trained.folder / "models/final", tmp_path_factory.mktemp("moved") / "model"
    )


@pytest.fixture(scope="module")
def diagnoser(folder):
    return Diagnoser.load(folder)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_the_diagnoser_gives_the_pipelines_own_ranking(trained, diagnoser):
    rows = pd.read_parquet(trained.folder / "data/explained/queries.parquet")
    expected = Rankings.read(trained.folder / "data/calibrated.parquet")
    found = diagnoser.rank(rows.assign(parents=""))
    np.testing.assert_array_equal(found.misconceptions, expected.misconceptions)
    np.testing.assert_allclose(found.log_probs, expected.log_probs, atol=1e-4)
    for row in (0, 41):
        alone = diagnoser.rank(rows[row : row + 1])
        assert list(alone.misconceptions[0]) == list(expected.misconceptions[row])


def test_tag_writes_the_pipelines_submission(trained, folder, tmp_path):
    rows = pd.read_parquet(trained.folder / "data/explained/queries.parquet").query(
        "split == 'test'"
    )
    rationales = {
        "QuestionId_Answer": schema.answer_ids(rows),
        "Rationale": rows["rationale"],
        "Summary": rows["summary"],
    }
    pd.DataFrame(rationales).to_csv(tmp_path / "r.csv", index=False)
    options = ["--model", folder, "--format", "submission", "--rationales", tmp_path / "r.csv"]
    shell("whywrong", "tag", SAMPLE / "test.csv", "--output", tmp_path / "out.csv", *options)
    assert (tmp_path / "out.csv").read_text() == (
        trained.folder / "data/submission.csv"
    ).read_text()


def test_one_answer_a_dataframe_and_the_command_agree(diagnoser, folder):
    found = diagnoser.diagnose(*QUESTION, top=3)
    frame = pd.DataFrame(
        [QUESTION], columns=["QuestionText", "CorrectAnswerText", "WrongAnswerText"]
    )
    assert list(diagnoser.tag(frame, top=3)["MisconceptionId"]) == [each.id for each in found]
    assert 1 > found[0].probability >= found[1].probability >= found[2].probability > 0
    flags = [
        part
        for pair in zip(("--question", "--correct", "--wrong"), QUESTION, strict=True)
        for part in pair
    ]
    assert found[0].name in command("diagnose", "--model", folder, *flags).splitlines()[0]
    with pytest.raises(InputError, match="the wrong answer is empty"):
        diagnoser.diagnose("Why?", "1", " ")


def test_a_shortlist_is_the_top_of_the_ranking_and_varies_with_the_row(diagnoser):
    short, full = (
        diagnoser.shortlist(SAMPLE / "test.csv"),
        diagnoser.tag(SAMPLE / "test.csv", top=100),
    )
    sizes = short.groupby("QuestionId_Answer").size()
    assert len(sizes) == 18
    assert sizes.nunique() > 1
    expected = full[full["Rank"] <= full["QuestionId_Answer"].map(sizes)]
    pd.testing.assert_frame_equal(short, expected.reset_index(drop=True))


@pytest.mark.parametrize("source", ["trained", "released"])
def test_threads_that_share_a_diagnoser_each_get_their_own_ranking(folder, real, source):
    """Between them: packed passes, a model that serves two steps, and the subject model."""
    path = folder if source == "trained" else ROOT / "tests/released/format2"
    rows = real[:72].assign(subject_id="", subject=real["subject"] + " work")
    blocks = [rows[at : at + 1 + at % 3] for at in range(0, len(rows), 3)]
    expected = list(map(Diagnoser.load(path).rank, blocks))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(Diagnoser.load(path).rank, blocks))
    for together, alone in zip(found, expected, strict=True):
        np.testing.assert_array_equal(together.misconceptions, alone.misconceptions)
        np.testing.assert_allclose(together.log_probs, alone.log_probs, atol=1e-6)


def test_another_bank_is_ranked_by_its_text_whatever_its_ids(diagnoser, folder):
    ids = list(diagnoser.bank["id"])
    shifted = pd.DataFrame(
        {"MisconceptionId": ids[1:] + ids[:1], "MisconceptionName": diagnoser.bank["name"]}
    )
    own, other = (
        each.diagnose(*QUESTION, top=25) for each in (diagnoser, Diagnoser.load(folder, shifted))
    )
    assert [each.name for each in own] == [each.name for each in other]
    assert all(first.id != second.id for first, second in zip(own, other, strict=True))
    assert {each.id for each in Diagnoser.load(folder, OWN_BANK).diagnose(*QUESTION)} == {
        "T-1",
        "1",
        "F-2",
    }


def test_a_bank_alone_is_enough_to_tag(tmp_path):
    OWN_BANK.to_csv(tmp_path / "bank.csv", index=False)
    (tmp_path / "q.csv").write_text(
        "QuestionText,CorrectAnswerText,WrongAnswerText\n"
        "Add the fractions 1/2 and 1/3,5/6,2/5\nHow many minutes are in 3 hours?,180,300\n"
    )
    command(
        "tag",
        tmp_path / "q.csv",
        "--bank",
        tmp_path / "bank.csv",
        "--output",
        tmp_path / "out.xlsx",
    )
    assert list(pd.read_excel(tmp_path / "out.xlsx")["Id1"]) == ["F-2", "T-1"]
    with pytest.raises(InputError, match="not calibrated"):
        Diagnoser.untrained(OWN_BANK).shortlist(tmp_path / "q.csv")


def test_the_sheet_flags_unsure_guesses_and_doubted_labels():
    bank = schema.misconceptions({"id": key, "name": key.upper()} for key in "abcd")
    cases = [("", 0.95), ("", 0.8), ("b", 0.95), ("c", 0.95), ("d", 0.95), ("elsewhere", 0.95)]
    rows = schema.distractors(
        {"id": str(n), "question": "Halve 12", "correct": "6", "wrong": "24", "label": label}
        for n, (label, _) in enumerate(cases)
    )
    probabilities = np.log([[first, 0.04, 0.001] for _, first in cases])
    rankings = Rankings(
        rows["id"].to_numpy(object), np.array([list("abc")] * 6, dtype=object), probabilities
    )
    known = {
        "question": ["Double 7", "Halve 10", "Halve 12"],
        "correct": "1",
        "wrong": "2",
        "name": ["A", "B", "Of another bank"],
    }
    scaling = Scaling(sharpness=1, seen_shift=0, listed=1, cutoff=0.03)
    calibration = Calibration(with_rationale=scaling, without_rationale=scaling, unseen_share=None)
    sheet = review_sheet(rows, Tags(rankings, calibration), bank, pd.DataFrame(known))
    assert list(sheet["Shortlist"][:2]) == ["a b", "a b"]
    assert list(sheet["LabelDoubted"]) == [False, False, False, True, True, True]
    assert list(sheet["NeedsReview"]) == [False, True, False, True, True, True]
    assert list(
        sheet.loc[0, ["Misconception1", "Probability1", "NearestExampleMisconception"]]
    ) == ["A", 0.95, "B"]


def test_text_is_never_a_formula(tmp_path):
    texts = ["=2+2", "-3+x", "+A1", "@SUM(A1)", "-3", "007", "#N/A"]
    for name in ("sheet.csv", "sheet.xlsx"):
        write_sheet(tmp_path / name, pd.DataFrame({"Answer": texts}))
    assert (tmp_path / "sheet.csv").read_text("utf-8-sig").split()[1:] == [
        *(f"'{text}" for text in texts[:4]),
        *texts[4:],
    ]
    cells = load_workbook(tmp_path / "sheet.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]


def test_a_failed_run_leaves_the_old_output_and_never_overwrites_an_input(folder, tmp_path):
    questions = shutil.copy(SAMPLE / "test.csv", tmp_path / "q.csv")
    output = shell(
        "whywrong", "tag", questions, "--model", folder, "--output", questions, fails=True
    )
    assert "would overwrite the input" in output
    with pytest.raises(KeyboardInterrupt), atomic(questions) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [questions]
    assert questions.read_bytes() == (SAMPLE / "test.csv").read_bytes()


def test_the_folder_holds_no_pickle_and_no_absolute_path(folder, tmp_path_factory):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {".json", ".safetensors", ".jinja", ".md"}
    assert not [
        path for path in files if str(tmp_path_factory.getbasetemp()).encode() in path.read_bytes()
    ]
    assert "map25:" in (folder / "README.md").read_text()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "retrievers/dense/model.safetensors",
            lambda old: old[:-1] + b"x",
            "safetensors has changed",
        ),
        ("bank.json", None, "bank.json is missing"),
        ("model.json", lambda old: old[:50], "model.json cannot be read"),
        ("model.json", lambda old: b'{"format": 99}', "newer format 99; upgrade"),
        ("model.json", lambda old: b'{"format": 1}', "too old; train it again"),
        ("model.json", lambda old: old.replace(b'"listwise"', b'"mine"'), "kind is mine, which"),
        ("model.json", None, "not a whywrong model"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(folder, tmp_path, name, change, message):
    path = shutil.copytree(folder, tmp_path / "model") / name
    content = path.read_bytes()
    path.unlink()
    if change:
        path.write_bytes(change(content))
    with pytest.raises(InputError, match=message):
        Diagnoser.load(tmp_path / "model")


def test_parts_of_weight_zero_are_left_out_and_never_run(trained, tmp_path):
    project = trained.copy(tmp_path / "copy")
    for name, weights in {
        "ensemble": {"dense": 0, "tfidf": 1},
        "examples": {"weight": 0},
        "lower": {"weight": 0},
        "top": {"weight": 0},
    }.items():
        (project.folder / f"models/weights/{name}.json").write_text(json.dumps(weights))
    for script in ("calibrate", "export_model"):
        project.run("python", f"stages/{script}.py")
    final = project.folder / "models/final"
    assert not (final / "rerankers").exists()
    (tmp_path / "torch.py").write_text("raise SystemExit('a model was loaded')")
    shell(
        "whywrong",
        "tag",
        SAMPLE / "test.csv",
        "--model",
        final,
        "--output",
        tmp_path / "out.csv",
        PYTHONPATH=str(tmp_path),
    )
    assert len(pd.read_csv(tmp_path / "out.csv")) == 18
