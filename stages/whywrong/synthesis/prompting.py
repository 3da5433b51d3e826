"""How the teacher's prompts show a wrong answer, and how the gaps that it filled are counted."""

import pandas as pd

from whywrong.data.schema import Row
from whywrong.data.text import plain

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
