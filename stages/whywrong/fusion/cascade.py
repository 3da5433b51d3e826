"""The one path from retrievers' rankings to the final one, for the graph and for tagging."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from whywrong.data.cross_validation import Seen
from whywrong.data.queries import has_rationale
from whywrong.data.rankings import Array, Rankings, either, stack
from whywrong.fusion.calibration import Calibration
from whywrong.fusion.ensemble import combine_rows
from whywrong.fusion.weights import fuse_rows, unscored
from whywrong.llm.settings import Ranker
from whywrong.progress import progress
from whywrong.reranking.interface import Reranker
from whywrong.reranking.steps import FittedStep
from whywrong.reranking.windows import score_window
from whywrong.settings import Name, Settings

Score = Callable[[FittedStep, pd.DataFrame, Rankings], Rankings]
"""A step's scores for some rows, given the ranking that it receives."""

_BLOCK_ROWS = 32  # A 500-token prefix is about 25 MB in a model of 135M to 7B parameters.


class Asking(Settings):
    """The steps that need a strong model, and the model that they were fitted to.

    One that asks is kept at a weight of zero too, since another model may do better in it.
    """

    ranker: Ranker
    steps: list[FittedStep]
    calibration: Calibration | None = None


class Cascade(Settings):
    """All that was fitted on tune. It lists no retriever or local step that no row uses.

    Without `asking` it is the local part, which has a calibration of its own.
    """

    weights: dict[Name, float]
    weights_no_rationale: dict[Name, float] | None = None
    """Of the same retrievers, for a row without a rationale. None gives that row `weights`."""
    steps: list[FittedStep] = []
    calibration: Calibration | None = None
    asking: Asking | None = None

    def all_steps(self) -> list[FittedStep]:
        return [*self.steps, *(self.asking.steps if self.asking else [])]

    def local(
        self, rows: pd.DataFrame, retrieved: Mapping[str, Rankings], score: Score
    ) -> Rankings:
        """The graph reads each step's scores from a file, and `local_with` computes them."""
        combined = combine_rows(rows, retrieved, self.weights, self.weights_no_rationale)
        return _through(self.steps, rows, combined, score)[0]

    def local_with(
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

            return self.local(block, retrieved, score)

        size = _BLOCK_ROWS if repeated else len(rows)
        starts = progress(range(0, len(rows), size), "Reranking")
        return stack([rank(rows[at : at + size]) for at in starts])

    def calibrated(self, rows: pd.DataFrame, local: Rankings, seen: Seen) -> Rankings:
        """The final ranking when no strong model is asked."""
        return self.calibration.apply(local, rows, seen) if self.calibration else local

    def finish(self, rows: pd.DataFrame, local: Rankings, score: Score, seen: Seen) -> Rankings:
        """A row on which the strong model always failed ranks as it would without that model."""
        alone = self.calibrated(rows, local, seen)
        if not self.asking:
            return alone
        rankings, answered = _through(self.asking.steps, rows, local, score)
        if self.asking.calibration:
            rankings = self.asking.calibration.apply(rankings, rows, seen)
        return either(answered, rankings, alone)


def _through(
    steps: Sequence[FittedStep], rows: pd.DataFrame, rankings: Rankings, score: Score
) -> tuple[Rankings, Array]:
    """The ranking after these steps, and the rows that a strong model scored in any of them."""
    answered = np.zeros(len(rows), bool)
    kinds = set(has_rationale(rows))
    for step in steps:
        # A step that asks is run if either kind uses it, as it was when it was calibrated.
        if not (step.is_used if step.ask else any(step.pair(kind)[0] for kind in kinds)):
            continue
        scores = score(step, rows, rankings).select(rows["id"])
        rankings = fuse_rows(rows, rankings, scores, step.first, step)
        if step.ask:
            answered |= ~unscored(scores)
    return rankings, answered
