"""Have one panel of teachers score the training rows' candidates."""

import sys
from pathlib import Path

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Rankings
from whywrong.errors import run
from whywrong.reranking.panels import teach
from whywrong.reranking.settings import Panel
from whywrong.reranking.windows import load_reranker
from whywrong.settings import read_params
from whywrong.training.examples import TrainingData


def main() -> None:
    name = sys.argv[1]
    panel = read_params(f"panels.{name}", Panel)
    runtime, inference = read_params("runtime", Runtime), read_params("inference", Inference)
    scores = teach(
        panel,
        lambda model: load_reranker(Path("models/teachers", model), runtime, inference),
        TrainingData.read(Path("data/explained"), Path("data/synthetic"), panel.synthetic),
        Rankings.read(f"data/candidates/{panel.candidates}.parquet"),
    )
    scores.write(f"data/candidates/{name}.parquet")


if __name__ == "__main__":
    run(main)
