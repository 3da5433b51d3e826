"""Have one panel of teachers score the training rows' candidates."""

from _stage import params, run

import sys
from pathlib import Path

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Rankings
from whywrong.reranking.loading import load_reranker
from whywrong.reranking.panels import teach
from whywrong.reranking.settings import Panel
from whywrong.training.examples import TrainingData


def main() -> None:
    name = sys.argv[1]
    panel = params(f"panels.{name}", Panel)
    runtime, inference = params("runtime", Runtime), params("inference", Inference)
    scores = teach(
        panel.models or list(params("teachers", dict)),
        panel.depth,
        lambda model: load_reranker(Path("models/teachers", model), runtime, inference),
        TrainingData.read(Path("data/explained"), Path("data/synthetic"), panel.synthetic),
        Rankings.read(f"data/candidates/{panel.candidates}.parquet"),
    )
    scores.write(f"data/candidates/{name}.parquet")


if __name__ == "__main__":
    run(main)
