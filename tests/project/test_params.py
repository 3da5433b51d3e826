"""Params fail at once and by name, and presets rewrite them without stacking."""

import re
import shutil
from functools import reduce

import pytest
from dvc.utils.hydra import apply_overrides
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from ruamel.yaml import YAML

from projects import ROOT, Project, base_params, shell
from whywrong.errors import InputError
from whywrong.project import presets
from whywrong.project.params import Params, read_params
from whywrong.project.rendering import commented_yaml

FAULTS = {
    "split.fould is not a known setting": {"split": {"fould": 1}},
    "split: fold is 9": {"split": {"fold": 9}},
    "split.full_fit: Input should be a valid boolean": {"split": {"full_fit": "maybe"}},
    "retrievers.dense.loss: .* not 'triplet'": {"retrievers": {"dense": {"loss": "triplet"}}},
    "retrievers.other.candidates is missing": {"retrievers": {"other": {}}},
    "lexical.a b: String should match": {"lexical": {"a b": {}}},
    "dense names two things": {"lexical": {"dense": {}}},
    "ensemble.weights should list exactly": {"ensemble": {"weights": {"dense": 1}}},
    "ensemble.untrained names big": {"ensemble": {"untrained": {"big": 1}}},
    "untrained names dense, which learns": {"ensemble": {"untrained": {"dense": 1}}},
    "steps.top: first is 12 and last is 10": {"steps": {"top": {"first": 12}}},
    "steps.top is wider than": {"steps": {"top": {"last": 27}}},
    "steps.top.weight: should be fit, replace": {"steps": {"top": {"weight": -1}}},
    "steps.top.models names big": {"steps": {"top": {"models": ["big"]}}},
    "steps.top.after is middle": {"steps": {"top": {"after": "middle"}}},
    "both come after ensemble": {"steps": {"top": {"after": "ensemble"}}},
    "roles.judge.engine names ollama": {"roles": {"judge": {"engine": "ollama"}}},
    "roles.judge needs llm.engines.openai.base_url": {"roles": {"judge": {"engine": "openai"}}},
    "llm.engines.vllm.data_parallel: ": {"llm": {"engines": {"vllm": {"data_parallel": 0}}}},
    "llm.engines.vllm: kind should be": {"llm": {"engines": {"vllm": {"kind": "tgi"}}}},
    "judging: threshold is 5": {"judging": {"threshold": 5}},
    "listwise distils, so its candidates should name a panel": {
        "rerankers": {"listwise": {"distillation": 0.5}}
    },
    "listwise needs candidates": {"retrieval": {"mine": False}},
    "dense.candidates names ensemble": {
        "retrievers": {"dense": {"candidates": "ensemble", "negative_count": 1}}
    },
    "independent loss is for a pointwise": {"rerankers": {"listwise": {"loss": "independent"}}},
    "quantized.listwise4.model names big": {"quantized": {"listwise4": {"model": "big"}}},
    "held_out should list folds": {
        "rerankers": {"listwise": {"folds": {"count": 2, "held_out": [2]}}}
    },
    "unseen_share would undo seen_factor": {"calibration": {"seen_factor": 0.4}},
    "listwise: kind is crosswise, which is not among: listwise, matching, neighbours, pointwise": {
        "rerankers": {"listwise": {"kind": "crosswise"}}
    },
    "rerankers.listwise.list_size is not a known": {"rerankers": {"listwise": {"list_size": 3}}},
    r"prompt.option: may hold only \$label, \$text": {
        "rerankers": {"listwise": {"prompt": {"option": "$name"}}}
    },
    "synthetic.sets names generation2": {
        "retrievers": {"dense": {"synthetic": {"through": "generation1"}}}
    },
}


def check(tmp_path, changes):
    YAML().dump(base_params(**changes), tmp_path / "params.yaml")
    read_params(tmp_path / "params.yaml")


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_value_is_named(tmp_path, message):
    with pytest.raises(InputError, match=message):
        check(tmp_path, FAULTS[message])


@pytest.mark.parametrize(
    "pasted",
    [
        {"key_env": "sk-secret"},
        {"base_url": "http://me:sk-secret@localhost"},
        {"api_key": "sk-secret"},
    ],
)
def test_a_key_pasted_into_params_is_refused_and_not_repeated(tmp_path, pasted):
    with pytest.raises(InputError, match=next(iter(pasted))) as raised:
        check(tmp_path, {"llm": {"engines": {"openai": pasted}}})
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize("name", presets.names())
def test_every_preset_is_valid_and_keeps_the_comments(tmp_path, name):
    text = presets.render(name, "data/raw")
    (tmp_path / "params.yaml").write_text(text)
    assert read_params(tmp_path / "params.yaml").data.folder == "data/raw"
    assert text.count("\n# ---- ") == 4
    assert "# Holds train.csv" in text


@pytest.mark.parametrize("name", ["demo", "first-place"])
def test_dvc_can_remove_every_entry_of_every_section(tmp_path, name):
    """It writes invalid YAML for an emptied section that has a comment on its key's line."""
    path = tmp_path / "params.yaml"
    path.write_text(presets.render(name, "data/raw"))
    named = [key for key, field in Params.model_fields.items() if "dict" in str(field.annotation)]
    before = YAML(typ="safe").load(path)
    apply_overrides(path, [f"~{key}.{entry}" for key in named for entry in before[key]])
    assert YAML(typ="safe").load(path) == before | {key: {} for key in named}


def test_an_omitted_key_takes_its_default_even_inside_a_group_that_is_given_in_part():
    wiring = {"candidates": "random", "synthetic": {"through": "imported"}}
    params = Params.model_validate(
        {
            "data": {"folder": "data/raw"},
            "split": None,
            "llm": {"engines": {"local": {"base_url": "http://localhost:8000/v1"}}},
            "roles": {"judge": {"engine": "local"}},
            "retrievers": {"new": wiring | {"training": {"epochs": 7}}},
            "teachers": {"large": wiring | {"candidates": "new"}},
        }
    )
    training = params.retrievers["new"].training
    assert (training.epochs, training.method, training.batch_size) == (7, "full", 64)
    assert (params.roles.judge.temperature, params.roles.writer.temperature) == (0, 0.7)
    assert list(params.llm.engines) == ["transformers", "vllm", "openai", "batch", "local"]
    assert (params.split.folds, params.steps, params.teachers["large"].kind) == (7, {}, "pointwise")


def keys_of(values, path=()):
    for key, value in values.items():
        yield from keys_of(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]


def test_only_the_keys_that_dvc_reads_are_required():
    full = YAML(typ="safe").load(presets.render("first-place", "data/raw"))
    required = set()
    for *parents, key in list(keys_of(full)):
        group = reduce(dict.get, parents, full)
        value = group.pop(key)
        try:
            Params.model_validate(full)
        except ValidationError as error:
            if any(fault["type"] == "missing" for fault in error.errors()):
                required.add(key)
        group[key] = value
    assert required == set(
        re.findall(r"\$\{(?:item|data)[\w.]*\.(\w+)\}", (ROOT / "dvc.yaml").read_text())
    )


@given(st.text(), st.floats(1e-12, 1e6))
def test_any_value_reads_back_from_the_file_that_is_written(text, number):
    dense = {"query_prefix": text, "scale": number, "query": {"topic_separator": text}}
    params = Params.model_validate(base_params(retrievers={"dense": dense}))
    assert Params.model_validate(YAML(typ="safe").load(commented_yaml(params))) == params


def test_the_checkout_holds_the_demo_preset():
    assert (ROOT / "params.yaml").read_text() == presets.render("demo", "data/sample")


def test_a_preset_keeps_the_data_saves_edits_and_does_not_stack(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(ROOT / "stages", tmp_path / "stages")
    (tmp_path / "params.yaml").write_text(presets.render("demo", "data/raw"))
    project.edit({"split": {"seed": 77}})
    for name in ("cpu", "demo"):
        shell("whywrong", "preset", name, cwd=tmp_path)
        assert (tmp_path / "params.yaml").read_text() == presets.render(name, "data/raw")
    (backup,) = tmp_path.glob("params.previous*")
    assert "seed: 77" in backup.read_text()
    assert "choose from cpu, demo, first-place" in shell(
        "whywrong", "preset", "tpu", cwd=tmp_path, fails=True
    )
