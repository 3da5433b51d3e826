"""A reranker with no model: a misconception gains when a similar training answer carries it.

It knows misconceptions by name, so it applies to another bank only where the names agree.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import log_softmax

from whywrong.data.queries import QueryView, query_text
from whywrong.data.rankings import Array
from whywrong.data.schema import Row, names_by_id, records
from whywrong.data.wording import tfidf
from whywrong.files import read_json, write_json
from whywrong.settings import Settings

RECORD = "neighbours.json"
_SCALE = 5  # Similarities become logits, so that a weight near 1 is typical.


class NeighbourSettings(Settings):
    query: QueryView
    count_weight: float = Field(ge=0)
    baseline: float = Field(ge=0)


class NeighbourReranker:
    def __init__(self, settings: NeighbourSettings, texts: list[str], names: list[str]) -> None:
        self.settings = settings
        self.texts = texts
        self.names = names
        self._vectorizer = tfidf("words")
        self._index = self._vectorizer.fit_transform(texts).T.tocsr()
        self._examples = pd.Series(names).groupby(names).indices

    @classmethod
    def fit(cls, settings: NeighbourSettings, real: pd.DataFrame, bank: pd.DataFrame) -> Self:
        texts = [query_text(settings.query.fields(row)) for row in records(real)]
        return cls(settings, texts, list(real["label"].map(names_by_id(bank))))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(
            NeighbourSettings(**read_json(folder / RECORD)), **read_json(folder / "examples.json")
        )

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, self.settings.model_dump())
        write_json(folder / "examples.json", {"texts": self.texts, "names": self.names})

    def log_probs(self, rows: Sequence[Row], lists: Sequence[list[str]]) -> Array:
        """A seen misconception scores its closest example's cosine, plus a bonus for having many.

        An unseen one scores the baseline, and so beats a seen one whose examples are all unlike.
        """
        queries = self._vectorizer.transform(
            query_text(self.settings.query.fields(row)) for row in rows
        )
        scores = np.full((len(rows), max(map(len, lists))), -np.inf)
        for row, names in enumerate(lists):
            scores[row, : len(names)] = self.settings.baseline
            cosines = (queries[row] @ self._index).toarray()[0]
            for place, name in enumerate(names):
                if name in self._examples:
                    own = cosines[self._examples[name]]
                    scores[row, place] = own.max() + self.settings.count_weight * np.log(len(own))
        return log_softmax(_SCALE * scores, axis=1)

    def keeping_stems(self) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        """It holds no model."""
