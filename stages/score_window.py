"""Score one step's window with its rerankers."""

from _stage import params, run

import sys
from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Rankings
from whywrong.reranking.loading import load_reranker
from whywrong.reranking.steps import Step
from whywrong.reranking.windows import score_window


def main() -> None:
    name = sys.argv[1]
    step = params(f"steps.{name}", Step)
    runtime, inference = params("runtime", Runtime), params("inference", Inference)
    quantized = params("quantized", dict)

    def folder(model: str) -> Path:
        return Path("models", "quantized" if model in quantized else "rerankers", model)

    scores = score_window(
        step,
        lambda model: load_reranker(folder(model), runtime, inference),
        pd.read_parquet("data/explained/queries.parquet"),
        pd.read_parquet("data/tables/misconceptions.parquet"),
        set(pd.read_parquet("data/split/train.parquet")["label"]),
        Rankings.read(f"data/rankings/{step.after}.parquet"),
    )
    scores.write(f"data/scores/{name}.parquet")


if __name__ == "__main__":
    run(main)
