"""A dense retriever's training pairs, epoch by epoch."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from whywrong.data.queries import without_rationale
from whywrong.data.rankings import Rankings
from whywrong.data.schema import Row, canonical_ids, records
from whywrong.data.text import cases
from whywrong.retrieval.grouping import related_rows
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
        early = [records(self.data.uncurated) for _ in range(settings.pretrain_epochs)]
        epochs = [self._in_order(rows, self._pairs(rows)) for rows in early]
        for _ in range(settings.training.epochs):
            rows = self.data.epoch(
                settings.synthetic.ratio, self.rng, bool(settings.related_questions)
            )
            epochs.append(self._in_order(rows, self._with_negatives(rows), self._cases()))
        return epochs

    def _in_order(
        self, rows: list[Row], pairs: list[Pair], cases: Sequence[Pair] = ()
    ) -> list[Pair]:
        """Rows in one batch are each other's negatives, so similar ones make hard negatives."""
        if size := self.settings.related_questions:
            names = [self.labels[pair.label]["name"] for pair in pairs]
            groups = related_rows(rows, names, size, self.rng)
        else:
            groups = [[at] for at in range(len(pairs))]
        runs = [[pairs[at] for at in group] for group in groups] + [[case] for case in cases]
        self.rng.shuffle(runs)
        return [pair for run in runs for pair in run]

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
