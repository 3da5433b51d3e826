"""Wrong labels for a training row, drawn at random or mined from a ranking."""

import random
from collections.abc import Iterable
from typing import Literal

import pandas as pd

from whywrong.corpus.rankings import Rankings
from whywrong.corpus.schema import Row, canonical_ids

RANDOM = "random"
"""The source of negatives that is no ranking."""


class Negatives:
    """Twins are one label throughout, under the first one's id."""

    def __init__(
        self,
        bank: pd.DataFrame,
        rows: Iterable[Row],
        pool: Literal["seen", "all"],
        candidates: Rankings,
    ) -> None:
        self.twin = canonical_ids(bank)
        # A misconception that is only ever a negative teaches a model to reject unseen ones.
        keys = (row["label"] for row in rows) if pool == "seen" else self.twin
        self._allowed = dict.fromkeys(self.twin[key] for key in keys)
        self._listed = list(self._allowed)
        self._candidates = candidates
        self._place = {key: at for at, key in enumerate(candidates.distractors)}

    def sampled(self, row: Row, count: int, rng: random.Random) -> list[str]:
        drawn = rng.sample(self._listed, min(count + 1, len(self._listed)))
        return [key for key in drawn if key != self.twin[row["label"]]][:count]

    def mined(self, row: Row, count: int, depth: int | None, rng: random.Random) -> list[str]:
        """The hardest ones, or with `depth` a draw from that many top ranks."""
        label, ranked = self.twin[row["label"]], list(self._ranked(row))[:depth]
        keys = [key for key in ranked if key in self._allowed and key != label]
        return rng.sample(keys, min(count, len(keys))) if depth else keys[:count]

    def scores(self, row: Row, keys: Iterable[str]) -> list[float]:
        ranked = self._ranked(row)
        return [ranked[key] for key in keys]

    def _ranked(self, row: Row) -> dict[str, float]:
        at, ranked = self._place[row["id"]], dict[str, float]()
        pairs = zip(
            self._candidates.misconceptions[at], self._candidates.log_probs[at], strict=True
        )
        for key, log_prob in pairs:
            ranked.setdefault(self.twin[key], float(log_prob))
        return ranked
