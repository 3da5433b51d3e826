"""Candidate rows on their way through the checks. A rejected row is kept, with its reason."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import pandas as pd

from whywrong.data import schema
from whywrong.data.schema import Row
from whywrong.data.synthetic import COLUMNS, JUDGED_LOW
from whywrong.llm.interface import Usage

T = TypeVar("T")

REASONS = (
    "bad_row", "unwritten", "unknown_label", "ambiguous_label", "duplicate", "near_copy",
    "unsolved", "equal_answers", "disputed", "no_construct", "unjudged", JUDGED_LOW,
)  # fmt: skip


class Funnel:
    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = [dict.fromkeys(COLUMNS, "") | row for row in rows]

    @property
    def live(self) -> list[Row]:
        return [row for row in self.rows if not row["reason"]]

    def reject(self, reason: str, failed: Iterable[object]) -> None:
        """`failed` has one entry for each live row."""
        for row, fails in zip(self.live, list(failed), strict=True):
            if fails:
                row["reason"] = reason

    def fill(self, reason: str, replies: Sequence[T | None], cells: Callable[[T], Row]) -> None:
        """Add each live row's reply to it, and reject the rows that have none."""
        for row, reply in zip(self.live, replies, strict=True):
            row.update({"reason": reason} if reply is None else cells(reply))

    def table(self) -> pd.DataFrame:
        return schema.text_table(self.rows, COLUMNS)

    def metrics(self, bank: pd.DataFrame) -> dict[str, float]:
        counts = Counter(row["reason"] for row in self.rows)
        covered = bank["id"].isin([row["label"] for row in self.live]).mean()
        return {
            "candidates": len(self.rows),
            **{reason: counts[reason] for reason in REASONS if counts[reason]},
            "accepted": counts[""],
            "bank_coverage": round(float(covered), 4),
        }

    def efficiency(self, cost: Usage) -> dict[str, float | None]:
        accepted, tokens = len(self.live), cost.read + cost.written
        return {
            "yield": round(accepted / len(self.rows), 4) if self.rows else None,
            "input_tokens": cost.read,
            "output_tokens": cost.written,
            "tokens_per_accepted": round(tokens / accepted, 1) if accepted else None,
        }
