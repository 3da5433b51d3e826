"""The graph, run by real DVC on tiny models."""

import shutil
import venv
from pathlib import Path

import pandas as pd
import pytest

from projects import contents, shell, stages_run
from whywrong.data.text import plain


def test_a_run_writes_its_results_and_a_second_does_nothing(trained):
    assert stages_run(trained.first_run)[:2] == ["check_params", "read_tables"]
    summary, steps = trained.json("metrics/summary.json"), trained.json("metrics/steps.json")
    assert list(steps) == ["dense", "tfidf", "ensemble", "examples", "lower", "top", "calibrated"]
    assert summary["split"] == "validation"
    assert summary["map25"] == steps["calibrated"]["map25"] > 0.15  # Chance is 0.03.
    assert steps["top"]["weight"] == 0.5
    submission = pd.read_csv(trained.folder / "data/submission.csv")
    assert list(submission) == ["QuestionId_Answer", "MisconceptionId"]
    assert [len(set(ids.split())) for ids in submission["MisconceptionId"]] == [25] * 18
    for number in "123":
        assert trained.json(f"metrics/teacher/generations/generation{number}.json")["accepted"] > 0
    assert stages_run(trained.dvc("repro")) == []
    assert trained.git("status", "--porcelain") == ""
    assert "warning" not in trained.first_run.lower()
    table = shell("whywrong", "scores", cwd=trained.folder).splitlines()[2:]
    assert [line.split()[1] for line in table[2:]] == list(steps)
    assert len(set(map(len, table))) == 1


def test_git_holds_none_of_the_users_text(trained, real):
    tracked = [Path(name) for name in trained.git("ls-files").split()]
    assert {path.name for path in tracked if path.parts[0] in ("data", "models")} == {
        "raw.dvc",
        ".gitkeep",
    }
    assert not any(
        real["question"][0].encode() in (trained.folder / path).read_bytes() for path in tracked
    )


def test_plots_show_the_climb_recall_and_training_curves(trained, tmp_path):
    assert "WARNING" not in trained.dvc("plots", "show", "--out", tmp_path)
    page = (tmp_path / "index.html").read_text()
    for part in (
        "MAP@25 through the cascade",
        "Recall at k",
        "Reliability of the first guess",
        "retrievers/dense",
        "rerankers/listwise",
    ):
        assert part in page


def test_permuting_validation_labels_changes_no_ranking(trained, tmp_path):
    project = trained.copy(tmp_path / "copy")
    held = pd.read_parquet(project.folder / "data/split/validation.parquet")
    path = project.folder / "data/raw/train.csv"
    table = pd.read_csv(path, dtype="str", keep_default_na=False).set_index("QuestionId")
    for row, label in zip(held.itertuples(), held["label"][::-1], strict=True):
        table.loc[row.question_id, f"Misconception{row.option}Id"] = label
    table.to_csv(path)
    # Stages read only their declared inputs, so one that does not rerun cannot have seen them.
    assert set(stages_run(project.dvc("repro"))) == {
        "read_tables", "enrich_subjects", "split_questions",
        "evaluate", "write_report", "export_model",
    }  # fmt: skip
    for folder in ("data/rankings", "models/weights"):
        assert contents(project.folder / folder) == contents(trained.folder / folder)
    recipes = [each.json("models/final/model.json") for each in (project, trained)]
    assert recipes[0] == recipes[1]
    assert (
        project.json("metrics/summary.json")["map25"]
        < trained.json("metrics/summary.json")["map25"]
    )


def test_no_held_out_question_is_shown_to_the_writer_or_the_judge(trained):
    train, held = (
        set(pd.read_parquet(trained.folder / f"data/split/{name}.parquet")["question"].map(plain))
        for name in ("train", "queries")
    )
    shown = "\n".join(
        message["content"]
        for body in trained.server.bodies
        for message in body["messages"]
        if "trace the steps" not in body["messages"][0]["content"]  # Rationales are for queries.
    )
    assert any(question in shown for question in train)
    assert not any(question in shown for question in held - train)


def test_turning_tta_off_reruns_only_what_follows_and_can_be_compared(trained, tmp_path):
    project = trained.copy(tmp_path / "copy")
    output = project.dvc("exp", "run", "--name", "no-tta", "-S", "steps.top.tta=none")
    assert set(stages_run(output)) == {
        "check_params", "score_window@top", "fuse_window@top", "calibrate",
        "evaluate", "write_report", "write_submission", "export_model",
    }  # fmt: skip
    table = project.dvc("exp", "show", "--only-changed", "--md")
    assert all(word in table for word in ("no-tta", "steps.top.tta", "reverse"))
    assert len(project.dvc("metrics", "show").splitlines()) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("QuestionText", "Wording", "row 1: the header has no column QuestionText"),
        ("LABEL", "99999", "row 2: unknown label 99999"),
        ("SECOND", "1", "row 3: duplicate QuestionId 1"),
    ],
)
def test_bad_data_stops_the_first_stage(light, tmp_path, old, new, message):
    project = light.copy(tmp_path / "copy")
    text = (
        "QuestionId,QuestionText,CorrectAnswer,AnswerAText,AnswerBText,MisconceptionAId,MisconceptionBId\n"
        "1,Q,A,1,2,,LABEL\nSECOND,Q,A,1,2,,\n"
    )
    (project.folder / "data/sample/train.csv").write_text(
        text.replace(old, new).replace("LABEL", "")
    )
    output = project.dvc("repro", fails=True)
    assert f"train.csv, {message}" in output
    assert stages_run(output) == ["check_params", "read_tables"]


def test_a_bad_param_stops_the_run_before_any_work(light, tmp_path):
    output = light.copy(tmp_path / "copy").dvc("exp", "run", "-S", "split.by=topic", fails=True)
    assert "split.by: Input should be" in output
    assert stages_run(output) == ["check_params"]


def test_full_fit_runs_on_the_two_required_files_alone_and_without_torch(light, tmp_path):
    project = light.copy(tmp_path / "copy")
    shutil.rmtree(project.folder / "data/sample/teacher")
    for name in ("test.csv", "subject_metadata.csv"):
        (project.folder / "data/sample" / name).unlink()
    (tmp_path / "torch.py").write_text("raise SystemExit('a stage imported torch')")
    project.dvc("exp", "run", "-S", "split.full_fit=true", cold=True, PYTHONPATH=str(tmp_path))
    assert project.json("metrics/summary.json")["split"] == "tune"
    assert pd.read_parquet(project.folder / "data/split/validation.parquet").empty
    assert (
        project.folder / "data/submission.csv"
    ).read_text() == "QuestionId_Answer,MisconceptionId\n"


def test_a_python_without_the_libraries_says_what_to_activate(light, tmp_path):
    venv.create(tmp_path / "bare")
    output = shell(tmp_path / "bare/bin/python", "stages/evaluate.py", cwd=light.folder, fails=True)
    assert "activate that environment" in output
    assert len(output.splitlines()) == 1


def test_the_first_experiment_prints_no_warning(light, tmp_path):
    output = light.copy(tmp_path / "copy").dvc("exp", "run", "-S", "split.fold=1")
    assert "export_model" in stages_run(output)
    assert "warning" not in output.lower()
