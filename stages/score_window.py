"""Score one step's window with its rerankers, or by asking a strong model."""

from _stage import params, run

import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd

from _folds import folds
from whywrong.backends.settings import Inference, Runtime
from whywrong.data.cross_validation import fold_folder
from whywrong.data.rankings import Rankings
from whywrong.reranking.interface import Reranker
from whywrong.reranking.loading import load_reranker
from whywrong.reranking.steps import Step
from whywrong.reranking.windows import score_window


def main() -> None:
    name = sys.argv[1]
    step = params(f"steps.{name}", Step)
    rows = pd.read_parquet("data/explained/queries.parquet")
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    train = pd.read_parquet("data/split/train.parquet")
    incoming = Rankings.read(f"data/rankings/{step.after}.parquet")

    def score(rows: pd.DataFrame, fold: int | None) -> Rankings:
        seen = set(folds().without(train, fold)["label"])
        return score_window(step, partial(load, fold), rows, bank, seen, incoming)

    if step.ask:
        # By name, so that only a step that asks depends on the engines' code.
        scores = import_module("_asking").ask_ranker(step, rows, bank, train, incoming)
    else:
        scores = folds().rank(rows, score)
    scores.write(f"data/scores/{name}.parquet")


def load(fold: int | None, model: str) -> Reranker:
    """A quantized reranker's source stands in for it in the folds."""
    folder = Path("models/rerankers", model)
    if entry := params("quantized", dict).get(model):
        source = Path("models/rerankers", entry["model"])
        folder = Path("models/quantized", model) if fold is None else source
    runtime, inference = params("runtime", Runtime), params("inference", Inference)
    return load_reranker(fold_folder(folder, fold), runtime, inference)


if __name__ == "__main__":
    run(main)
