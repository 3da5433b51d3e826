"""How the teacher's prompts show a wrong answer, and which items a cap lets through."""

from collections.abc import Iterable

import pandas as pd

from whywrong.corpus.schema import Row
from whywrong.corpus.text import plain
from whywrong.support.hashing import stable_hash

PLAIN_JSON = "Write maths as plain text, without LaTeX. Reply with one JSON object only."


def problem(row: Row) -> str:
    return (
        f"Question: {plain(row['question'])}\n"
        f"Correct answer: {plain(row['correct'])}\n"
        f"Pupil's answer: {plain(row['wrong'])}"
    )


def gap_metrics(before: "pd.Series[str]", after: "pd.Series[str]") -> dict[str, int]:
    imported, present = int((before != "").sum()), int((after != "").sum())
    return {"imported": imported, "written": present - imported, "missing": len(after) - present}


def capped(rows: Iterable[Row], limit: int | None, seed: int = 0) -> list[Row]:
    """A stable sample by id: a higher limit only adds to it."""
    return sorted(rows, key=lambda row: stable_hash(seed, row["id"]))[:limit]
