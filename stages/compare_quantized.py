"""Score one quantized reranker and its source alone, on the top of the tune split's rankings."""

from _stage import params, run

import sys
from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.metrics import compare
from whywrong.data.rankings import Rankings
from whywrong.files import write_json
from whywrong.fusion.weights import fuse
from whywrong.reranking.loading import load_reranker
from whywrong.reranking.settings import QuantizationCheck
from whywrong.reranking.steps import START, Scoring
from whywrong.reranking.windows import score_window


def main() -> None:
    name = sys.argv[1]
    check = params("quantization_check", QuantizationCheck)
    runtime, inference = params("runtime", Runtime), params("inference", Inference)
    tune = pd.read_parquet("data/split/tune.parquet")[: check.rows]
    queries = pd.read_parquet("data/explained/queries.parquet").set_index("id", drop=False)
    bank = pd.read_parquet("data/tables/misconceptions.parquet")
    incoming = Rankings.read(f"data/rankings/{START}.parquet").select(tune["id"])

    def alone(section: str, model: str) -> Rankings:
        scores = score_window(
            Scoring(last=check.depth, models=[model]),
            lambda _: load_reranker(Path("models", section, model), runtime, inference),
            queries.loc[tune["id"]],
            bank,
            set(),
            incoming,
        )
        return fuse(incoming, scores, 1, "replace")

    before = alone("rerankers", params(f"quantized.{name}.model", str))
    scores = compare(before, alone("quantized", name), tune)
    write_json(f"metrics/quantized/{name}/scores.json", scores)


if __name__ == "__main__":
    run(main)
