"""Each large preset's own graph, run by real DVC on a tiny Qwen2 and a scripted teacher."""

import numpy as np
import pandas as pd
import pytest

from projects import Project
from shrinking import LARGE, shrunk
from whywrong import Diagnoser
from whywrong.data.rankings import Rankings
from whywrong.data.synthetic import Pool
from whywrong.settings import read_yaml


@pytest.mark.parametrize("name", LARGE)
def test_a_preset_runs_to_the_end_and_its_model_ranks_as_its_graph(
    name, models, server, warm, tmp_path
):
    project = Project.create(tmp_path, "--preset", name)
    questions = pd.read_csv(tmp_path / "data/sample/train.csv", dtype=str, keep_default_na=False)
    questions[::3].to_csv(tmp_path / "data/sample/train.csv", index=False)
    params = read_yaml(tmp_path / "params.yaml")
    project.edit(shrunk(params, models.wide, models.encoder))
    # A model with random weights writes nothing usable, so only the students run here.
    remote = [key for key, role in params["roles"].items() if "reasoners/" not in role["model"]]
    project.edit(
        {
            "runtime": {"dtype": "float32"},
            "llm": {"engines": {"openai": {"base_url": server.url}}},
            "roles": {key: {"engine": "openai"} for key in remote},
            # The scripted writer's names differ only in a number.
            "curation": {"merge_match": 1.0, "merge_drop": 1.0},
            "judging": {"threshold": 0},
            "generations": {"generation1": {"questions": 4}},
        }
    )
    project.dvc("repro")

    assert set(params["steps"]) < set(project.json("metrics/steps.json"))
    for key in params["quantized"]:
        assert project.json(f"metrics/quantized/{key}/scores.json")["rows"] == 4
    expected = Rankings.read(tmp_path / "data/calibrated.parquet")
    rows = pd.read_parquet(tmp_path / "data/explained/queries.parquet")[:3]
    found = Diagnoser.load(tmp_path / "models/final").rank(rows)
    np.testing.assert_allclose(found.log_probs, expected.log_probs[:3], atol=1e-3)
    np.testing.assert_array_equal(found.misconceptions[:, :5], expected.misconceptions[:3, :5])

    pool = Pool.read(tmp_path / "data/synthetic" / list(params["generations"])[-1])
    assert len(pool.accepted)
    if name == "first-place":
        assert set(pool.invented["id"]) & set(pool.accepted["label"])
        assert not set(pool.invented["id"]) & set(expected.misconceptions.ravel())
        assert (
            project.json("metrics/teacher/rationales_queries.json")["truncated"] == 3
        )  # Students.
