"""The one path from retrievers' rankings to the final one, for the graph and for tagging."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

import pandas as pd

from whywrong.data.rankings import Rankings, stack
from whywrong.fusion.calibration import Calibration
from whywrong.fusion.ensemble import combine
from whywrong.fusion.weights import fuse
from whywrong.progress import progress
from whywrong.reranking.interface import Reranker
from whywrong.reranking.steps import FittedStep
from whywrong.reranking.windows import score_window
from whywrong.settings import Name, Settings

Score = Callable[[FittedStep, pd.DataFrame, Rankings], Rankings]
"""A step's scores for some rows, given the ranking that it receives."""

_BLOCK_ROWS = 32  # A 500-token prefix is about 25 MB in a model of 135M to 7B parameters.


class Cascade(Settings):
    """All that was fitted on tune. It lists no retriever or step whose weight is zero."""

    weights: dict[Name, float]
    steps: list[FittedStep] = []
    calibration: Calibration | None = None

    def rank(
        self,
        rows: pd.DataFrame,
        retrieved: Mapping[str, Rankings],
        score: Score,
        seen: Collection[str],
    ) -> Rankings:
        """The graph reads each step's scores from a file, and `rank_with` computes them."""
        parts = {name: retrieved[name].select(rows["id"]) for name in self.weights}
        rankings = combine(parts, self.weights)
        for step in self.steps:
            rankings = fuse(rankings, score(step, rows, rankings), step.first, step.weight)
        return self.calibration.apply(rankings, rows, seen) if self.calibration else rankings

    def rank_with(
        self,
        rerankers: Mapping[str, Reranker],
        rows: pd.DataFrame,
        retrieved: Mapping[str, Rankings],
        bank: pd.DataFrame,
        seen: Collection[str],
    ) -> Rankings:
        """A model that serves several steps computes each query once, a block of rows at a time."""
        uses = Counter(name for step in self.steps for name in step.models)
        repeated = [name for name, count in uses.items() if count > 1]

        def rank(block: pd.DataFrame) -> Rankings:
            models = {**rerankers, **{name: rerankers[name].with_cache() for name in repeated}}

            def score(step: FittedStep, rows: pd.DataFrame, incoming: Rankings) -> Rankings:
                return score_window(step, models.__getitem__, rows, bank, seen, incoming)

            return self.rank(block, retrieved, score, seen)

        size = _BLOCK_ROWS if repeated else len(rows)
        starts = progress(range(0, len(rows), size), "Reranking")
        return stack([rank(rows[at : at + size]) for at in starts])
