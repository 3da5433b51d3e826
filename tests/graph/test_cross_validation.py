"""Thirty labelled rows and a bank of forty, run by real DVC on tiny models."""

import numpy as np
import pandas as pd
import pytest

from projects import Project, contents
from whywrong import Diagnoser
from whywrong.data.rankings import Rankings

HEADINGS = {
    "question_id": "QuestionId",
    "question": "QuestionText",
    "correct": "CorrectAnswerText",
    "wrong": "WrongAnswerText",
    "label": "MisconceptionId",
    "construct": "ConstructName",
}


@pytest.fixture(scope="module")
def small(tmp_path_factory, dataset, real, models, warm):
    data = tmp_path_factory.mktemp("small")
    rows = real.drop_duplicates("question_id")[:33][list(HEADINGS)].rename(columns=HEADINGS)
    rows[:30].to_csv(data / "train.csv", index=False)
    rows[30:].drop(columns="MisconceptionId").to_csv(data / "test.csv", index=False)
    bank = dataset.misconceptions.set_index("id")["name"].rename("MisconceptionName")
    ids = list(dict.fromkeys([*rows["MisconceptionId"], *bank.index]))[:40]
    bank[ids].to_csv(data / "misconception_mapping.csv", index_label="MisconceptionId")

    project = Project.create(data / "project", "--data", data, "--preset", "demo")
    project.make_lexical_only()
    inputs = {"candidates": "random", "synthetic": {"through": "imported"}}
    dense = inputs | {"model": models.encoder}
    listwise = inputs | {"candidates": "ensemble", "model": models.qwen, "max_lists": 8}
    project.edit(
        {
            "runtime": {"dtype": "float32"},
            "split": {"cross_validate_below": 100, "inner_folds": 2},
            "retrievers": {
                "dense": dense | {"training": {"epochs": 1}},
                "pretrained": dense | {"training": {"epochs": 0}},
            },
            "lexical": {"tfidf": {"examples": 0.5}, "plain": {}},
            "ensemble": {"untrained": {"pretrained": 0.5, "plain": 0.5}},
            "rerankers": {"listwise": listwise},
            "steps": {
                "examples": {"after": "ensemble", "last": 40, "models": ["nearest"]},
                "top": {"after": "examples", "last": 4, "models": ["listwise"], "weight": 0.1},
            },
        }
    )
    project.dvc("repro")
    return project


def test_every_row_is_measured_out_of_fold_and_the_model_is_trained_on_all(small):
    summary, final = small.json("metrics/summary.json"), small.folder / "models/final"
    assert (summary["split"], summary["rows"]) == ("cross-validation", 30)
    assert (
        summary["untrained_top1_low"] <= summary["untrained_top1"] < summary["untrained_top1_high"]
    )
    tune = pd.read_parquet(small.folder / "data/split/tune.parquet")
    in_other_fold = tune.groupby("label")["fold"].transform("nunique") > 1
    assert list(pd.read_csv(small.folder / "metrics/ranks.csv")["seen"]) == list(in_other_fold)
    assert {path.parent.name for path in small.folder.glob("models/*/*/folds")} == {
        "dense", "listwise", "nearest",
    }  # fmt: skip
    assert (final / "rerankers/listwise").is_dir()
    assert not list(final.rglob("folds"))

    model = Diagnoser.load(final)
    assert len(model.examples) == 30
    tags = model.tag(small.folder / "data/raw/test.csv", top=40)
    graph = Rankings.read(small.folder / "data/calibrated.parquet")
    test = pd.read_parquet(small.folder / "data/split/queries.parquet").query("split == 'test'")
    assert list(tags["MisconceptionId"]) == list(graph.select(test["id"]).misconceptions.ravel())
    assert np.exp(graph.log_probs).max() <= 31 / 32


def test_a_rows_label_plays_no_part_in_its_out_of_fold_scores(small, tmp_path):
    project = small.copy(tmp_path / "copy")
    tune = pd.read_parquet(small.folder / "data/split/tune.parquet")
    row, other = tune.iloc[0], tune[tune["fold"] != tune["fold"][0]].iloc[0]
    table = pd.read_csv(project.folder / "data/raw/train.csv", dtype=str, keep_default_na=False)
    table.loc[0, "MisconceptionId"] = tune["label"][tune["label"] != row["label"]].iloc[-1]
    table.to_csv(project.folder / "data/raw/train.csv", index=False)
    project.dvc("repro", "score_window@examples")

    def same_scores(path, row):
        found = (Rankings.read(each.folder / path).select([row["id"]]) for each in (project, small))
        new, old = (each.log_probs[0, each.misconceptions[0].argsort()] for each in found)
        return np.allclose(new, old, rtol=0, atol=1e-9)

    for path in ("retrieved/dense/queries", "retrieved/tfidf/queries", "scores/examples"):
        assert same_scores(f"data/{path}.parquet", row)
        assert not same_scores(f"data/{path}.parquet", other)
    # A listwise score also depends on the list, so the models themselves are compared.
    for fold, same in ((row["fold"], True), (other["fold"], False)):
        folder = f"models/rerankers/listwise/folds/{fold}"
        assert (contents(project.folder / folder) == contents(small.folder / folder)) == same


def test_a_teacher_that_would_leak_labels_is_refused(small):
    output = small.run("python", "stages/train_reranker.py", "teachers", "big", fails=True)
    assert "teachers.big learns from every label" in output
    assert "set split.cross_validate_below to 0" in output
