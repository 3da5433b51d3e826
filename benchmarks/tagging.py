"""Time a trained project's model, and measure its review sheet on the validation split.

Run it in the project's folder, after `dvc repro`.
"""

import statistics
import time

import numpy as np
import pandas as pd

from whywrong import Diagnoser
from whywrong.fusion.calibration import PRECISION
from whywrong.tagging.review_sheet import review_sheet

COLUMNS = {
    "question": "QuestionText",
    "correct": "CorrectAnswerText",
    "wrong": "WrongAnswerText",
    "subject": "SubjectName",
    "construct": "ConstructName",
}


def time_tagging(diagnoser: Diagnoser, rows: pd.DataFrame) -> None:
    seconds = []
    for row in rows[:51].to_dict("records"):
        start = time.perf_counter()
        diagnoser.diagnose(row["question"], row["correct"], row["wrong"])
        seconds.append(time.perf_counter() - start)
    print(f"One answer, warm, median of 50: {1000 * statistics.median(seconds[1:]):.0f} ms")

    columns = COLUMNS | {"rationale": "Rationale", "summary": "Summary"}
    questions = rows[list(columns)].rename(columns=columns)[:1000]
    start = time.perf_counter()
    diagnoser.tag(questions)
    print(f"{len(questions)} answers, with rationales: {time.perf_counter() - start:.0f} s")


def measure_sheet(diagnoser: Diagnoser, rows: pd.DataFrame) -> None:
    rows = rows.assign(rationale="", summary="")
    tags = diagnoser.tags(rows)
    sheet = review_sheet(rows, tags, diagnoser.bank, diagnoser.examples)
    right, sure = sheet["Id1"] == sheet["GivenId"], tags.sure(rows, PRECISION)
    print(f"Sure of {sure.sum()} of {len(rows)} rows, and right on {right[sure].sum()} of those")
    shuffled = rows.assign(label=np.random.default_rng(0).permutation(rows["label"].to_numpy()))
    swapped = review_sheet(shuffled, tags, diagnoser.bank, diagnoser.examples)
    true, false = (table["LabelDoubted"].mean() for table in (sheet, swapped))
    print(f"Doubts {true:.0%} of true labels and {false:.0%} of shuffled ones")


def main() -> None:
    train, validation = (
        pd.read_parquet(f"data/split/{name}.parquet") for name in ("train", "validation")
    )
    diagnoser = Diagnoser.load("models/final")
    time_tagging(diagnoser, pd.concat([validation, train]))
    measure_sheet(diagnoser, validation)


if __name__ == "__main__":
    main()
