"""An edit reruns each stage that it can affect, and no other."""

import json
import re
import shutil
from functools import reduce

import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from projects import ROOT, Project, contents, stages_run
from whywrong.files import write_json

SCORING = {
    "compare_quantized@listwise4", "score_window@examples", "score_window@lower",
    "score_window@top", "export_model",
}  # fmt: skip


def stale(project):
    """The stages whose own deps have changed, once the first has run."""
    project.dvc("repro", "check_params")
    with Repo(str(project.folder)) as repo:
        return {name.rpartition(":")[2] for name in repo.status()}


def with_declared_inputs_only(stage, source, box):
    """Its data, its keys of the params, and the files that its entry in data/code lists."""
    deps, params = [dep.def_path for dep in stage.deps], {"trainer": {}}
    for dep in deps:
        (box / dep).parent.mkdir(parents=True, exist_ok=True)
        (box / dep).symlink_to(source.folder / dep)
        if dep.startswith("data/params/"):
            *parents, key = dep.removeprefix("data/params/").split(".")
            group = reduce(lambda group, name: group.setdefault(name, {}), parents, params)
            group[key] = source.json(dep)
        elif dep.startswith("data/code/"):
            for name in source.json(dep):
                (box / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source.folder / name, box / name)
    (box / "params.yaml").touch()
    write_json(box / "data/params.json", {"written": None, "params": params})
    return Project(box)


def test_each_stage_gives_the_same_outputs_from_its_declared_inputs_alone(trained, tmp_path):
    with Repo(str(trained.folder)) as repo:
        stages = [stage for stage in repo.index.stages if stage.cmd]
    assert len(stages) > 30
    for stage in (stage for stage in stages if stage.name != "check_params"):
        box = with_declared_inputs_only(stage, trained, tmp_path / stage.name)
        box.run(*stage.cmd.split(), DVC_STAGE=stage.name, DVC_ROOT=str(trained.folder))
        for out in (out.def_path for out in stage.outs):
            assert contents(box.folder / out) == contents(trained.folder / out), stage.name


def test_every_stage_lists_its_own_script_and_no_file_of_code():
    stages = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
    assert stages.pop("check_params")["deps"] == ["stages"]
    for stage in (stage.get("do", stage) for stage in stages.values()):
        script = re.fullmatch(r"python stages/(\w+)\.py.*", stage["cmd"])[1]
        code = [dep for dep in stage["deps"] if dep.startswith(("data/code", "stages"))]
        assert [dep.partition("@")[0] for dep in code] == [f"data/code/{script}"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("evaluation/report.html", {"write_report"}),
        ("reranking/kinds/pointwise.py", set()),
        (
            "reranking/kinds/listwise.py",
            {"train_reranker@listwise", "quantize_reranker@listwise4", "index_examples@nearest"}
            | SCORING,
        ),
    ],
)
def test_an_edit_to_code_reruns_the_stages_that_use_it(trained, tmp_path, name, expected):
    project = trained.copy(tmp_path / "copy")
    project.append(f"stages/whywrong/{name}", "\n")
    assert stale(project) == expected


def test_no_edit_to_reranking_or_tagging_reaches_a_retriever(trained):
    used = trained.json("data/code/train_retriever") | trained.json("data/code/search_dense")
    assert "stages/whywrong/retrieval/losses.py" in used
    assert not [name for name in used if re.search("/(reranking|fusion|tagging|project)/", name)]


def test_settings_that_cannot_change_a_model_do_not_retrain_it(trained, tmp_path):
    project = trained.copy(tmp_path / "copy")
    server = {"timeout": 5, "retries": 0, "concurrency": 1, "max_requests": 1, "max_tokens": 1}
    trainer = {"checkpoint_minutes": 1, "address": "127.0.0.1:1", "gradient_checkpointing": True}
    project.edit({"trainer": trainer, "llm": {"engines": {"openai": server}}})
    assert stale(project) == set()
    project.edit({"runtime": {"batch_tokens": 512}})
    assert stale(project) == {"export_model"}
    project.edit({"retrievers": {"dense": {"conclusion_weight": 2}}})
    assert stale(project) == {"search_dense@dense", "fuse_retrievers", "export_model"}
    project.dvc("repro", "--single-item", "search_dense@dense", "export_model")
    retrieved = [contents(each.folder / "data/retrieved/dense") for each in (project, trained)]
    assert retrieved[0] != retrieved[1]
    recipe = project.json("models/final/model.json")["recipe"]
    assert recipe["dense"]["dense"]["conclusion_weight"] == 2
    project.edit({"retrievers": {"dense": {"scale": 30}}})
    assert "train_retriever@dense" in stale(project)


def test_leaving_out_defaults_and_empty_sections_reruns_nothing(light, tmp_path):
    project = light.copy(tmp_path / "copy")
    project.dvc("repro")
    short = {
        "data": {"folder": "data/sample"},
        "explanations": {"limit": 0},
        "rationales": {"limit": 0},
        "judge_check": {"rows": 0},
        "judging": {"threshold": 1},
        "lexical": {"tfidf": None},
        "neighbours": {"nearest": {}},
    }
    (project.folder / "params.yaml").write_text(json.dumps(short))
    assert stages_run(project.dvc("repro")) == ["check_params"]


def test_an_edit_in_the_middle_of_a_run_is_not_recorded_under_the_old_name(light, tmp_path):
    project = light.copy(tmp_path / "copy")
    project.dvc("repro", "split_questions")
    before = contents(project.folder / "data/split")
    alone = ("repro", "--force", "--single-item", "split_questions")
    project.append("params.yaml", "# A comment changes no value.\n")
    assert "warning" not in project.dvc(*alone)
    project.edit({"split": {"fold": 1}})
    assert "params.yaml changed after check_params ran" in project.dvc(*alone)
    assert contents(project.folder / "data/split") == before
    project.append("stages/whywrong/data/splits.py", "# An edit.\n")
    assert "splits.py changed after check_params ran" in project.dvc(*alone, fails=True)
    project.dvc("repro", "split_questions")
    assert contents(project.folder / "data/split") != before
