"""Score one window with one or more rerankers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from whywrong.corpus.rankings import Array, Rankings
from whywrong.corpus.schema import Row, names_by_id, records
from whywrong.engines.settings import Runtime
from whywrong.reranking import neighbours
from whywrong.reranking.steps import Scoring
from whywrong.reranking.windows import window


class Reranker(Protocol):
    def log_probs(self, rows: Sequence[Row], lists: Sequence[Sequence[str]]) -> Array:
        """[rows, options]"""


def load_reranker(folder: Path, runtime: Runtime) -> Reranker:
    if (folder / neighbours.RECORD).is_file():
        return neighbours.NeighbourReranker.load(folder)
    from whywrong.reranking.listwise import ListwiseReranker  # Imports torch.

    return ListwiseReranker.load(folder, runtime)


def score_window(
    step: Scoring,
    load: Callable[[str], Reranker],
    rows: pd.DataFrame,
    bank: pd.DataFrame,
    incoming: Rankings,
) -> Rankings:
    """The window in its incoming order, with log-probabilities averaged over models and orders."""
    candidates = window(incoming.select(rows["id"]), step.first, step.last)
    total = np.zeros_like(candidates.log_probs)
    directions = (1, -1) if step.tta == "reverse" else (1,)
    if total.shape[1] > 1:  # A small bank may not reach into the window.
        name_of = names_by_id(bank)
        lists = [[name_of[key] for key in keys] for keys in candidates.misconceptions]
        for name in step.models:
            reranker = load(name)
            for direction in directions:
                shown = [names[::direction] for names in lists]
                total += reranker.log_probs(records(rows), shown)[:, ::direction]
            del reranker  # Memory then holds one large model at a time.
    mean = total / (len(step.models) * len(directions))
    return Rankings(candidates.distractors, candidates.misconceptions, mean)
