"""The cpu preset with its real encoder, on half of the sample, on its own bank and on another."""

import numpy as np
import pandas as pd
import pytest

from projects import Project
from whywrong import Diagnoser
from whywrong.data.metrics import precisions
from whywrong.data.rankings import Rankings


@pytest.fixture(scope="module")
def cpu(tmp_path_factory, warm):
    project = Project.create(tmp_path_factory.mktemp("cpu") / "project", "--preset", "cpu")
    path = project.folder / "data/sample/train.csv"
    pd.read_csv(path, dtype=str, keep_default_na=False)[::2].to_csv(path, index=False)
    short = {"explanation": "none", "cases": 0}
    project.edit(
        {
            "runtime": {"dtype": "float32"},
            "split": {"folds": 3, "fold": 0, "cross_validate_below": 0, "tune_share": 0.1},
            "retrievers": {"dense": short, "drop": ["pretrained"]},
            # Too few rows would leave the untrained weights, and the trained parts would not run.
            "ensemble": {
                "weights": {"dense": 0.8, "tfidf": 0, "taught": 0.2},
                "untrained": {"drop": ["pretrained"]},
            },
            "rerankers": {"matching": {"networks": 1}},
            "steps": {"examples": {"weight": 0.2}},
        }
    )
    project.dvc("repro")
    return project


def test_it_beats_the_untrained_model_and_tells_wrong_answers_apart(cpu):
    summary = cpu.json("metrics/summary.json")
    assert summary["map25"] > summary["untrained_map25"]
    assert summary["same_first_guess"] < summary["untrained_same_first_guess"] - 0.1


def test_its_model_ranks_as_its_graph_with_its_own_bank_or_a_copy_of_it(cpu):
    rows = pd.read_parquet(cpu.folder / "data/explained/queries.parquet")[:20]
    expected = Rankings.read(cpu.folder / "data/calibrated.parquet").select(rows["id"])
    for bank in (None, cpu.folder / "data/sample/misconception_mapping.csv"):
        found = Diagnoser.load(cpu.folder / "models/final", bank).rank(rows)
        np.testing.assert_array_equal(found.misconceptions[:, :5], expected.misconceptions[:, :5])
        np.testing.assert_allclose(found.log_probs, expected.log_probs, atol=1e-3)


def test_a_reworded_bank_is_ranked_better_than_untrained_row_by_row_and_nothing_is_accepted(
    cpu, dataset
):
    rows = pd.read_parquet(cpu.folder / "data/split/validation.parquet")
    bank = dataset.misconceptions[::-1]
    names = "Some pupils go wrong as follows: " + bank["name"].str.lower()
    other = pd.DataFrame({"MisconceptionId": bank["id"], "MisconceptionName": names})
    diagnoser = Diagnoser.load(cpu.folder / "models/final", other)
    tags = diagnoser.tags(rows)
    both = tags.rankings, Diagnoser.untrained(other).rank(rows)
    trained, untrained = (precisions(each.ranks(rows)).mean() for each in both)
    assert trained > untrained
    assert not tags.sure(rows, 0.01).any()
    alone = diagnoser.rank(rows[3:4])
    np.testing.assert_allclose(alone.log_probs[0], tags.rankings.log_probs[3], atol=1e-3)
