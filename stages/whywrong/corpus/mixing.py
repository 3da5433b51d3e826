"""Which rows a model trains on: the real ones, and synthetic ones in a chosen ratio."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import Field, model_validator

from whywrong.corpus import schema
from whywrong.corpus.schema import Row
from whywrong.corpus.synthetic import JUDGED_LOW, Pool
from whywrong.support.hashing import stable_hash
from whywrong.support.params import Name, Settings


class Mix(Settings):
    through: Name
    sets: list[Name]
    ratio: float = Field(ge=0)


class Folds(Settings):
    """Folds of the training questions. One model trains without each that is held out."""

    count: int = Field(ge=2)
    held_out: list[int] = Field(min_length=1)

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
    def gather(cls, real: pd.DataFrame, bank: pd.DataFrame, pool: Pool, sets: list[str]) -> Self:
        rows = pool.rows[pool.rows["source"].isin(sets)]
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

    def epoch(self, ratio: float, rng: random.Random) -> list[Row]:
        """Every real row, and a fresh draw of up to `ratio` synthetic rows for each, shuffled."""
        count = min(len(self.accepted), round(ratio * len(self.real)))
        rows = schema.records(self.real) + rng.sample(schema.records(self.accepted), count)
        rng.shuffle(rows)
        return rows
