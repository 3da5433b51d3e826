"""`whywrong upgrade`, on a project that the released version really made and ran."""

import subprocess
import sys

import pytest

from projects import ROOT, SAMPLE, Project, contents, shell, stages_run
from whywrong import Diagnoser
from whywrong.project import template
from whywrong.project.upgrading import upgrade

RELEASE = "a73f9c1"
QUESTION = ("Work out 1/2 + 1/3", "5/6", "2/5")


@pytest.fixture(scope="module")
def released(tmp_path_factory, warm):
    source, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("old") / "project"
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history does not reach back to {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
    old = (sys.executable, "-c", "from whywrong.cli import main; main()")
    shell(*old, "init", folder, "--data", SAMPLE, PYTHONPATH=str(source / "stages"))
    project = Project(folder)
    project.make_lexical_only()
    (folder / "params.yaml").write_text((folder / "params.yaml").read_text().replace(
        "steps: {}",
        "steps: {examples: {after: ensemble, first: 1, last: 50, pick: null, models: [nearest], "
        "tta: none, orders: 4, weight: 0.5}}",
    ))  # fmt: skip
    # LaTeX is rewritten differently now. Without that, the rankings should be the same.
    replace(project, "params.yaml", "latex: plain", "latex: keep")
    project.dvc("remote", "add", "--default", "store", source / "store")
    project.dvc("repro")
    project.commit()
    return project


def replace(project, name, old, new):
    path = project.folder / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_upgrade_keeps_data_params_replies_remote_and_edits_and_reproduces(released, tmp_path):
    project = released.copy(tmp_path / "copy")
    project.append("stages/write_submission.py", '    print("My own line")\n')
    project.append("stages/whywrong/corpus/rankings.py", "# My own note.\n")
    project.append("stages/mine.py", "from whywrong.support.params import read_params\n")
    project.commit()
    output = project.run("whywrong", "upgrade")
    assert "stages/mine.py imports whywrong.support.params, which moved" in output

    for name in ("data/raw", "params.yaml", ".replies", ".dvc/config", "models/final"):
        assert contents(project.folder / name) == contents(released.folder / name) != {}
    assert "# My own note." in (project.folder / "stages/whywrong/data/rankings.py").read_text()
    assert not (project.folder / "stages/whywrong/corpus").exists()
    assert (project.folder / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()
    project.commit()
    assert "up to date" in project.run("whywrong", "upgrade")

    assert "My own line" in project.dvc("repro")
    steps = project.json("metrics/steps.json")
    for name, scores in released.json("metrics/steps.json").items():
        assert scores.items() <= steps[name].items()
    for name in ("data/rankings/examples.parquet", "data/submission.csv"):
        assert contents(project.folder / name) == contents(released.folder / name)
    # Probabilities now stay under a ceiling, which changes no order.
    new, old = (Diagnoser.load(each.folder / "models/final") for each in (project, released))
    assert [each.id for each in new.diagnose(*QUESTION)] == [
        each.id for each in old.diagnose(*QUESTION)
    ]
    new, old = (each.json("metrics/summary.json") for each in (project, released))
    assert old.keys() < new.keys()
    assert new["map25"] == old["map25"]
    assert project.git("status", "--porcelain", ":!metrics") == " M dvc.lock\n"
    assert stages_run(project.dvc("repro")) == []


def test_an_overlapping_edit_is_kept_and_named_and_git_undoes_the_upgrade(released, tmp_path):
    project = released.copy(tmp_path / "copy")
    line = 'read_params("split", SplitSettings))'
    replace(project, "stages/split_questions.py", line, line + "[:-1]")
    assert "split_questions.py has changes that are not committed" in project.run(
        "whywrong", "upgrade", fails=True
    )
    project.commit()
    before = contents(project.folder / "stages")
    assert "\n  stages/split_questions.py\n" in project.run("whywrong", "upgrade", fails=True)
    assert line + "[:-1]" in (project.folder / "stages/split_questions.py").read_text()
    project.git("reset", "--hard")
    assert contents(project.folder / "stages") == before
    assert project.git("status", "--porcelain") == ""


def test_a_rewritten_history_is_refused_until_a_base_is_given(released, tmp_path):
    project = released.copy(tmp_path / "copy")
    project.git("checkout", "--orphan", "squashed")
    project.commit()
    assert "Give --base COMMIT" in project.run("whywrong", "upgrade", fails=True)
    assert project.git("status", "--porcelain") == ""
    project.run("whywrong", "upgrade", "--base", "HEAD")
    assert (project.folder / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()


def test_a_new_project_needs_no_history_for_its_next_upgrade(light, tmp_path, monkeypatch):
    project = light.copy(tmp_path / "copy")
    project.append("stages/evaluate.py", "# Mine.\n")
    project.git("checkout", "--orphan", "squashed")
    project.commit()
    later = light.copy(tmp_path / "later")
    replace(later, "stages/evaluate.py", "Score every retriever", "Measure every retriever")
    (later.folder / "stages/write_report.py").unlink()
    monkeypatch.setattr(template, "folder", lambda: later.folder)
    monkeypatch.chdir(project.folder)
    done = upgrade()
    assert done.changed == [template.SNAPSHOT, "stages/evaluate.py", "stages/write_report.py"]
    text = (project.folder / "stages/evaluate.py").read_text()
    assert text.startswith('"""Measure') and text.endswith("# Mine.\n")
