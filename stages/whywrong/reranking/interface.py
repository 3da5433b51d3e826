"""What every kind of reranker does: train, load, and score lists of candidates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Array, Rankings
from whywrong.data.schema import Row
from whywrong.settings import Name, Settings
from whywrong.training.examples import Mix, TrainingData
from whywrong.training.jobs import Job

Names = list[str]
"""One list of candidates, by the misconceptions' names."""
Record = dict[str, Any]
"""The settings that a trained reranker predicts with, as JSON. A model folder keeps them."""


class RerankerSettings(Settings):
    """The keys that an entry of any kind has."""

    longest_list: ClassVar[int | None] = None
    """A kind that reads a list as a whole has a limit. None scores each candidate alone."""
    needs_candidates: ClassVar[bool] = True
    """false for a kind that finds its own negatives, and so waits for no retriever."""

    kind: Name
    """listwise or pointwise, which are language models, or matching, which compares examples."""
    candidates: Name
    """Whose ranking gives the negatives: ensemble, a retriever or a panel."""
    synthetic: Mix


class Reranker(ABC):
    """Threads may share a loaded one, so scoring should change nothing on it."""

    Settings: ClassVar[type[RerankerSettings]] = RerankerSettings
    needs_examples: ClassVar[bool] = False
    """Whether it judges candidates by their labelled examples, which only its own bank has."""

    @classmethod
    @abstractmethod
    def train(
        cls, settings: Any, data: TrainingData, candidates: Rankings, job: Job, folder: Path
    ) -> Record:
        """Write what was learned into `folder`. `settings` is an instance of `cls.Settings`."""

    @classmethod
    @abstractmethod
    def load(
        cls, folder: Path, record: Record, runtime: Runtime, inference: Inference | None
    ) -> Self:
        """Open what `train` wrote and returned."""

    @abstractmethod
    def scores(self, rows: Sequence[Row], lists: Sequence[Names]) -> Sequence[Array]:
        """For each wrong answer and its list, a logit for each candidate."""

    def log_probs(self, rows: Sequence[Row], lists: Sequence[Names]) -> Array:
        """[rows, the longest list's candidates]. Beyond its own list, a row is minus infinity."""
        padded = np.full((len(rows), max(map(len, lists))), -np.inf)
        for row, scores in zip(padded, self.scores(rows, lists), strict=True):
            row[: len(scores)] = scores
        return log_softmax(padded, axis=1)

    def with_cache(self) -> Self:
        """For one caller's several steps on the same rows: work on a query may serve again."""
        return self

    def close(self) -> None:  # noqa: B027
        """Give back what the next model may need. A reranker on transformers stays usable."""
