"""Drive a project as a user does, through the installed commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from whywrong.backends.settings import SMALL_DECODER, Runtime, Trainer
from whywrong.data.rankings import Rankings
from whywrong.project import presets
from whywrong.reranking.kinds import reranker_class
from whywrong.reranking.loading import write_record
from whywrong.settings import read_yaml
from whywrong.training.jobs import Job

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data/sample"
FLOAT32 = Runtime(dtype="float32", batch_tokens=2048)
SMOL = SMALL_DECODER
ROLES = ("explainer", "reasoner", "writer", "solver", "judge")


def base_params(section="", **changes):
    """A part of the entries that presets start from, with changes laid over it."""
    params = read_yaml(presets.BASE) | {"data": {"folder": "data/sample"}}
    for key in filter(None, section.split(".")):
        params = params[key]
    presets.overlay(params, changes)
    return params


def reranker_settings(kind="listwise", **changes):
    whole = {"kind": kind, "layers": None, "max_lists": None}
    return reranker_class(kind).Settings(**base_params("rerankers.listwise", **whole | changes))


def save_reranker(settings, data, job, folder):
    """Trained with the whole bank as candidates, and saved as the stage saves it."""
    candidates = everything(data.real, data.misconceptions)
    record = reranker_class(settings.kind).train(settings, data, candidates, job, folder)
    write_record(folder, settings.kind, record)
    return folder


def everything(rows, bank):
    """Candidates that list the whole bank, in its own order."""
    ids = np.tile(bank["id"].to_numpy(object), (len(rows), 1))
    return Rankings(rows["id"].to_numpy(object), ids, np.zeros(ids.shape))


def job(folder, runtime=FLOAT32, **trainer):
    return Job(runtime, Trainer(**trainer), folder / "curves", folder)


def tiny_params(models, url):
    return {
        "runtime": {"dtype": "float32"},
        "subjects": {"model": models.encoder},
        "llm": {"engines": {"openai": {"base_url": url}}},
        "roles": {name: {"engine": "openai", "model": "tutor"} for name in ROLES},
        "retrievers": {
            "dense": {"model": models.encoder, "conclusion_weight": 0.6, "training": {"epochs": 1}}
        },
        "ensemble": {"weights": {"dense": 0.3, "tfidf": 0.7}},
        "rerankers": {
            "listwise": {"model": models.qwen, "layers": None, "max_lists": 16},
            "matching": {"networks": 1, "max_lists": 32},
        },
        "quantized": {"listwise4": {"iterations": 2, "samples": 4}},
        "steps": {"examples": {"weight": 0.5}, "lower": {"weight": 0.5}, "top": {"weight": 0.5}},
    }


def environment(**variables):
    """As with the tests' own virtual environment activated."""
    return (
        os.environ
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        | variables
    )


def shell(*command, cwd=None, fails=False, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert bool(done.returncode) == fails, done.stdout[-4000:]
    assert "Traceback" not in done.stdout, done.stdout[-4000:]
    return done.stdout


def contents(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file.relative_to(path): file.read_bytes() for file in files if file.is_file()}


def stages_run(output):
    return re.findall(r"Running stage '(.+)':", output)


class Project:
    warm = None

    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder, *options):
        shell("whywrong", "init", folder, *options)
        return cls(folder)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
        return Project(folder)

    def dvc(self, *arguments, **options):
        return self.run("dvc", *arguments, **options)

    def run(self, *command, cold=False, **options):
        if self.warm and not cold:
            options["PATH"] = f"{self.warm}{os.pathsep}{environment()['PATH']}"
        return shell(*command, cwd=self.folder, **options)

    def git(self, *arguments):
        return shell("git", *arguments, cwd=self.folder)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "Run")

    def edit(self, changes, clear=()):
        yaml = YAML(typ="safe")
        yaml.default_flow_style = False
        yaml.sort_base_mapping_type_on_output = False
        params = yaml.load(self.folder / "params.yaml")
        presets.overlay(params, changes)
        params.update({section: {} for section in clear})
        yaml.dump(params, self.folder / "params.yaml")

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def make_lexical_only(self):
        """The smallest graph, which loads no model."""
        off = {"explanations": {"limit": 0}, "rationales": {"limit": 0}, "judge_check": {"rows": 0}}
        self.edit(off, clear=["generations", "retrievers", "rerankers", "quantized", "steps"])

    def json(self, name):
        return json.loads((self.folder / name).read_text())
