"""A reranker with no model: a misconception gains when a similar training answer carries it.

It knows misconceptions by name, so it applies to another bank only where the names agree.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.queries import QueryView
from whywrong.data.rankings import Array, Rankings
from whywrong.data.schema import Row, names_by_id, records
from whywrong.data.wording import Terms
from whywrong.files import read_json, write_json
from whywrong.reranking.interface import Names, Record, Reranker, RerankerSettings
from whywrong.settings import Mark, Settings
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import Job

_EXAMPLES = "examples.json"
_SCALE = 5  # Similarities become logits, so that a weight near 1 is typical.


class NeighbourSettings(Settings):
    query: QueryView = QueryView(rationale="none")
    count_weight: float = Field(0.2, ge=0)
    """Times the log of a label's number of examples, added to its best cosine."""
    baseline: float = Field(0.45, ge=0)
    """The score of an unseen label. Raise it if most labels will be unseen."""
    terms: Annotated[Terms, Mark.UNLISTED] = Terms()


class NeighbourReranker(Reranker):
    needs_examples = True

    class Settings(NeighbourSettings, RerankerSettings):
        """In `rerankers` it also learns from synthetic rows. In `neighbours` it waits for none."""

    def __init__(self, settings: NeighbourSettings, texts: list[str], names: list[str]) -> None:
        self.settings = settings
        self._vectorizer = settings.terms.vectorizer("words")
        self._index = self._vectorizer.fit_transform(texts).T.tocsr()
        self._examples = pd.Series(names).groupby(names).indices

    @classmethod
    def train(
        cls,
        settings: NeighbourSettings,
        data: TrainingData,
        candidates: Rankings,
        job: Job,
        folder: Path,
    ) -> Record:
        return index(settings, pd.concat([data.real, data.accepted]), data.misconceptions, folder)

    @classmethod
    def load(
        cls, folder: Path, record: Record, runtime: Runtime, inference: Inference | None
    ) -> Self:
        return cls(NeighbourSettings(**record), **read_json(folder / _EXAMPLES))

    def scores(self, rows: Sequence[Row], lists: Sequence[Names]) -> list[Array]:
        """A seen misconception scores its closest example's cosine, plus a bonus for having many.

        An unseen one scores the baseline, and so beats a seen one whose examples are all unlike.
        """
        view = self.settings.query
        queries = self._vectorizer.transform(view.text(view.fields(row)) for row in rows)
        found = []
        for row, names in enumerate(lists):
            scores = np.full(len(names), self.settings.baseline)
            cosines = (queries[row] @ self._index).toarray()[0]
            for place, name in enumerate(names):
                if name in self._examples:
                    own = cosines[self._examples[name]]
                    scores[place] = own.max() + self.settings.count_weight * np.log(len(own))
            found.append(_SCALE * scores)
        return found


def index(
    settings: NeighbourSettings, rows: pd.DataFrame, bank: pd.DataFrame, folder: Path
) -> Record:
    texts = [settings.query.text(settings.query.fields(row)) for row in records(rows)]
    names = list(rows["label"].map(names_by_id(bank)))
    write_json(folder / _EXAMPLES, {"texts": texts, "names": names})
    return settings.model_dump(include={*NeighbourSettings.model_fields})
