"""Score one step's window with its rerankers."""

import sys
from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Rankings
from whywrong.errors import run
from whywrong.reranking.steps import Scoring
from whywrong.reranking.windows import load_reranker, score_window
from whywrong.settings import read_params


def main() -> None:
    name = sys.argv[1]
    # Not the weight: changing it only fuses again.
    step = Scoring.model_validate(
        {key: read_params(f"steps.{name}.{key}", object) for key in Scoring.model_fields}
    )
    runtime, inference = read_params("runtime", Runtime), read_params("inference", Inference)
    quantized = read_params("quantized", dict)

    def folder(model: str) -> Path:
        return Path("models", "quantized" if model in quantized else "rerankers", model)

    scores = score_window(
        step,
        lambda model: load_reranker(folder(model), runtime, inference),
        pd.read_parquet("data/explained/queries.parquet"),
        pd.read_parquet("data/tables/misconceptions.parquet"),
        set(pd.read_parquet("data/split/train.parquet")["label"]),
        Rankings.read(f"data/rankings/{read_params(f'steps.{name}.after', str)}.parquet"),
    )
    scores.write(f"data/scores/{name}.parquet")


if __name__ == "__main__":
    run(main)
