"""Synthetic rows on disk. Each set's folder also holds the sets before it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from whywrong.data import schema
from whywrong.files import atomic

IMPORTED = "imported"
"""The first set, which holds the rows of teacher/synthetic.csv, if any."""

JUDGED_LOW = "judged_low"
COLUMNS = [*schema.DISTRACTOR_COLUMNS, "score", "reason", "detail"]
"""A row is accepted when it has no `reason` for rejection."""


@dataclass(frozen=True)
class Pool:
    rows: pd.DataFrame = field(default_factory=lambda: schema.text_table([], COLUMNS))
    invented: pd.DataFrame = field(default_factory=lambda: schema.misconceptions([]))
    """Misconceptions that a writer made up. They serve in training and are never ranked."""

    @property
    def accepted(self) -> pd.DataFrame:
        return self.rows.loc[self.rows["reason"] == "", schema.DISTRACTOR_COLUMNS]

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(*(pd.read_parquet(folder / f"{name}.parquet") for name in ("rows", "invented")))

    def write(self, folder: Path) -> None:
        with atomic(folder) as draft:
            draft.mkdir()
            self.rows.to_parquet(draft / "rows.parquet", index=False)
            self.invented.to_parquet(draft / "invented.parquet", index=False)
