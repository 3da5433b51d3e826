"""A dense retriever's training pairs, epoch by epoch."""

import random
from typing import NamedTuple

from whywrong.data.queries import without_rationale
from whywrong.data.rankings import Rankings
from whywrong.data.schema import Row, canonical_ids, records
from whywrong.data.text import cases
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.texts import Texts
from whywrong.training.examples import RANDOM, Negatives, TrainingData


class Pair(NamedTuple):
    query: str
    label: int
    """Into `PairSource.labels`, as the negatives are."""
    negatives: tuple[int, ...] = ()
    taught: tuple[float, ...] = ()
    """The teachers' scores for the label and each negative. Empty without distillation."""
    real: bool = True


class PairSource:
    def __init__(
        self, settings: DenseSettings, texts: Texts, data: TrainingData, candidates: Rankings
    ) -> None:
        self.settings = settings
        self.texts = texts
        self.data = data
        self.candidates = candidates
        self.rng = random.Random(settings.training.seed)
        canonical = canonical_ids(data.misconceptions)
        self.labels = [
            entry for entry in records(data.misconceptions) if canonical[entry["id"]] == entry["id"]
        ]
        position = {entry["id"]: at for at, entry in enumerate(self.labels)}
        self._position = {key: position[first] for key, first in canonical.items()}

    def epochs(self) -> list[list[Pair]]:
        """Pretraining on uncurated rows, if any, and then the main epochs."""
        settings = self.settings
        early = [self._pairs(records(self.data.uncurated)) for _ in range(settings.pretrain_epochs)]
        main = [
            self._with_negatives(self.data.epoch(settings.synthetic.ratio, self.rng))
            + self._cases()
            for _ in range(settings.training.epochs)
        ]
        for epoch in early + main:
            self.rng.shuffle(epoch)
        return early + main

    def _pairs(self, rows: list[Row]) -> list[Pair]:
        dropout = self.settings.rationale_dropout
        shown = [without_rationale(row) if self.rng.random() < dropout else row for row in rows]
        labels = [self._position[row["label"]] for row in rows]
        return list(map(Pair, self.texts.queries(shown), labels))

    def _with_negatives(self, rows: list[Row]) -> list[Pair]:
        settings, count = self.settings, self.settings.negative_count
        negatives = Negatives(self.data.misconceptions, rows, settings.negatives, self.candidates)
        pairs = []
        for row, pair in zip(rows, self._pairs(rows), strict=True):
            if settings.candidates == RANDOM:
                keys = negatives.sampled(row, count, self.rng)
            else:
                keys = negatives.mined(row, count, settings.negative_depth, self.rng)
            listed = [negatives.canonical[row["label"]], *keys]
            taught = tuple(negatives.scores(row, listed)) if settings.distillation else ()
            places = tuple(self._position[key] for key in keys)
            pairs.append(Pair(pair.query, pair.label, places, taught, row["source"] == "real"))
        return pairs

    def _cases(self) -> list[Pair]:
        """The explanations' cases as queries: the only training that unseen labels get."""
        drawn = [
            (case, label)
            for label, entry in enumerate(self.labels)
            if (listed := cases(entry["explanation"]))
            for case in self.rng.sample(listed, min(len(listed), self.settings.cases))
        ]
        texts = self.texts.short(self.settings.query_prefix, ((case, "") for case, _ in drawn))
        return [Pair(text, label) for text, (_, label) in zip(texts, drawn, strict=True)]
