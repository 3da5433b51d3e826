"""What a model trains on: real rows, synthetic ones in a chosen ratio, and their negatives."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from whywrong.data import schema
from whywrong.data.rankings import Rankings
from whywrong.data.sampling import stable_hash
from whywrong.data.schema import Row, canonical_ids
from whywrong.data.synthetic import JUDGED_LOW, Pool
from whywrong.settings import Name, Settings

RANDOM = "random"
"""The source of negatives that is no ranking."""


class Mix(Settings):
    through: Name
    """The last set of synthetic questions that this model waits for."""
    sets: list[Name] | None = None
    """Those that it trains on. null is all up to that one."""
    ratio: float = Field(1, ge=0)
    """At most this many synthetic rows per real row in each epoch."""


class Folds(Settings):
    """Folds of the training questions. One model trains without each that is held out."""

    count: int = Field(5, ge=2)
    held_out: list[int] = Field([0], min_length=1)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not all(0 <= fold < self.count for fold in self.held_out):
            raise ValueError(f"held_out should list folds from 0 to {self.count - 1}")
        return self


@dataclass(frozen=True)
class TrainingData:
    real: pd.DataFrame
    accepted: pd.DataFrame
    """Synthetic rows that passed every check."""
    uncurated: pd.DataFrame
    """Those, and the rows that failed only the judge."""
    misconceptions: pd.DataFrame
    """The bank, then those invented for these rows."""

    @classmethod
    def gather(
        cls, real: pd.DataFrame, bank: pd.DataFrame, pool: Pool, sets: list[str] | None
    ) -> Self:
        rows = pool.rows if sets is None else pool.rows[pool.rows["source"].isin(sets)]
        accepted, uncurated = (
            rows.loc[rows["reason"].isin(reasons), schema.DISTRACTOR_COLUMNS]
            for reasons in ([""], ["", JUDGED_LOW])
        )
        invented = pool.invented[pool.invented["id"].isin(uncurated["label"])]
        return cls(real, accepted, uncurated, pd.concat([bank, invented], ignore_index=True))

    @classmethod
    def read(cls, tables: Path, pools: Path, mix: Mix) -> Self:
        real, bank = (pd.read_parquet(tables / f"{n}.parquet") for n in ("train", "misconceptions"))
        return cls.gather(real, bank, Pool.read(pools / mix.through), mix.sets)

    def without(self, folds: Folds | None, fold: int | None) -> Self:
        if folds is None:
            return self
        kept = [stable_hash("fold", key) % folds.count != fold for key in self.real["question_id"]]
        return replace(self, real=self.real[kept])

    def epoch(self, ratio: float, rng: random.Random, whole_questions: bool = False) -> list[Row]:
        """Every real row, and a fresh draw of up to `ratio` synthetic rows for each, shuffled."""
        count = min(len(self.accepted), round(ratio * len(self.real)))
        pool = schema.records(self.accepted)
        if whole_questions:
            drawn = [pool[at] for own in by_question(pool, rng) for at in own][:count]
        else:
            drawn = rng.sample(pool, count)
        rows = schema.records(self.real) + drawn
        rng.shuffle(rows)
        return rows


def by_question(rows: list[Row], rng: random.Random) -> list[list[int]]:
    """The positions of each question's rows, with the questions in a random order."""
    places: dict[tuple[str, str], list[int]] = {}
    for at, row in enumerate(rows):
        places.setdefault((row["source"], row["question_id"]), []).append(at)
    return rng.sample([*places.values()], len(places))


class Negatives:
    """Misconceptions with the same name are one label throughout, under the first one's id."""

    def __init__(
        self,
        bank: pd.DataFrame,
        rows: Iterable[Row],
        pool: Literal["seen", "all"],
        candidates: Rankings,
    ) -> None:
        self.canonical = canonical_ids(bank)
        # A misconception that is only ever a negative teaches a model to reject unseen ones.
        keys = (row["label"] for row in rows) if pool == "seen" else self.canonical
        self._allowed = dict.fromkeys(self.canonical[key] for key in keys)
        self._listed = list(self._allowed)
        self._candidates = candidates
        self._place = {key: at for at, key in enumerate(candidates.distractors)}

    def sampled(self, row: Row, count: int, rng: random.Random) -> list[str]:
        drawn = rng.sample(self._listed, min(count + 1, len(self._listed)))
        return [key for key in drawn if key != self.canonical[row["label"]]][:count]

    def mined(self, row: Row, count: int, depth: int | None, rng: random.Random) -> list[str]:
        """The hardest ones, or with `depth` a draw from that many top ranks."""
        label, ranked = self.canonical[row["label"]], list(self._ranked(row))[:depth]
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
            ranked.setdefault(self.canonical[key], float(log_prob))
        return ranked
