"""Tiny real models, the sample's tables, and a project that has run the whole graph."""

import os

import pytest
from hypothesis import settings

from fakes import ChatServer, tutor
from projects import SAMPLE, Project, tiny_params
from tiny_models import build_models
from whywrong.corpus.folder import read_folder
from whywrong.corpus.mixing import TrainingData
from whywrong.corpus.synthetic import Pool

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None)
settings.load_profile("quick")
os.environ["DVC_NO_ANALYTICS"] = "1"


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return build_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def corpus():
    return read_folder(SAMPLE)


@pytest.fixture(scope="session")
def real(corpus):
    return corpus.distractors[corpus.distractors["label"] != ""].reset_index(drop=True)


@pytest.fixture(scope="session")
def data(corpus, real):
    return TrainingData.gather(real[:48], corpus.misconceptions, Pool(), [])


@pytest.fixture
def server():
    with ChatServer(tutor) as running:
        yield running


@pytest.fixture(scope="session")
def trained(tmp_path_factory, models):
    """Read it, or work in a `copy` of it."""
    with ChatServer(tutor) as running:
        project = Project.create(tmp_path_factory.mktemp("trained") / "project", "--data", SAMPLE)
        project.edit(tiny_params(models, running.url))
        project.first_run = project.dvc("repro")
        project.commit()
        project.server = running
        yield project
