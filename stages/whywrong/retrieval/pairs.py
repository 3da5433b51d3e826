"""A dense retriever's training pairs, epoch by epoch."""

import random
from typing import NamedTuple

from whywrong.corpus.bank import canonical_ids
from whywrong.corpus.mixing import TrainingData
from whywrong.corpus.queries import without_rationale
from whywrong.corpus.schema import Row, records
from whywrong.corpus.text import cases
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.settings import DenseSettings


class Pair(NamedTuple):
    query: str
    label: int
    """Into `PairSource.labels`."""


class PairSource:
    def __init__(
        self, settings: DenseSettings, retriever: DenseRetriever, data: TrainingData
    ) -> None:
        self.settings = settings
        self.retriever = retriever
        self.data = data
        self.rng = random.Random(settings.training.seed)
        twin = canonical_ids(data.misconceptions)
        self.labels = [
            entry for entry in records(data.misconceptions) if twin[entry["id"]] == entry["id"]
        ]
        position = {entry["id"]: at for at, entry in enumerate(self.labels)}
        self._position = {key: position[first] for key, first in twin.items()}

    def epochs(self) -> list[list[Pair]]:
        """Pretraining on uncurated rows, if any, and then the main epochs."""
        settings = self.settings
        early = [self._pairs(records(self.data.uncurated)) for _ in range(settings.pretrain_epochs)]
        main = [
            self._pairs(self.data.epoch(settings.synthetic.ratio, self.rng)) + self._cases()
            for _ in range(settings.training.epochs)
        ]
        for epoch in early + main:
            self.rng.shuffle(epoch)
        return early + main

    def _pairs(self, rows: list[Row]) -> list[Pair]:
        dropout = self.settings.rationale_dropout
        shown = [without_rationale(row) if self.rng.random() < dropout else row for row in rows]
        labels = [self._position[row["label"]] for row in rows]
        return list(map(Pair, self.retriever.query_texts(shown), labels))

    def _cases(self) -> list[Pair]:
        """The explanations' cases as queries: the only training that unseen labels get."""
        drawn = [
            (case, label)
            for label, entry in enumerate(self.labels)
            if (listed := cases(entry["explanation"]))
            for case in self.rng.sample(listed, min(len(listed), self.settings.cases))
        ]
        texts = self.retriever.short_texts(
            self.settings.query_prefix, ((case, "") for case, _ in drawn)
        )
        return [Pair(text, label) for text, (_, label) in zip(texts, drawn, strict=True)]
