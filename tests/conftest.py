"""Tiny real models, the sample's tables, and a project that has run the whole graph."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from fakes import ChatServer, tutor
from projects import ROOT, SAMPLE, Project, tiny_params
from tiny_models import build_models
from whywrong.data.reading.folder import read_folder
from whywrong.data.synthetic import Pool
from whywrong.training.examples import TrainingData

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None)
settings.load_profile("quick")
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # Tests run side by side.


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """`tag` notes what it wrote in the user's cache folder."""
    os.environ["WHYWRONG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def warm():
    """While this lasts, `Project.dvc` runs its stages in forks of one Python."""
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        arguments = [ROOT / "tests/warm.py", f"{folder}/socket"]
        python = Path(folder, "python")
        python.write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -S "{arguments[0]}" {arguments[1]} "$@"'
        )
        python.chmod(0o755)
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"ready\n"
            Project.warm = folder
            yield
            Project.warm = None
            server.kill()


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return build_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def dataset():
    return read_folder(SAMPLE)


@pytest.fixture(scope="session")
def real(dataset):
    return dataset.distractors[dataset.distractors["label"] != ""].reset_index(drop=True)


@pytest.fixture(scope="session")
def data(dataset, real):
    return TrainingData.gather(real[:48], dataset.misconceptions, Pool(), [])


@pytest.fixture
def server():
    with ChatServer(tutor) as running:
        yield running


@pytest.fixture(scope="session")
def trained(tmp_path_factory, models, warm):
    """Read it, or work in a `copy` of it."""
    with ChatServer(tutor) as running:
        folder = tmp_path_factory.mktemp("trained") / "project"
        project = Project.create(folder, "--data", SAMPLE, "--preset", "demo")
        project.edit(tiny_params(models, running.url))
        project.first_run = project.dvc("repro")
        project.commit()
        project.server = running
        yield project


@pytest.fixture(scope="session")
def light(tmp_path_factory, warm):
    """The smallest graph, not yet run. Work in a `copy` of it."""
    project = Project.create(tmp_path_factory.mktemp("light") / "project")
    project.make_lexical_only()
    project.commit()
    return project
