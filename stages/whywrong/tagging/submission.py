"""Kaggle's submission format."""

from pathlib import Path

import pandas as pd

from whywrong.corpus.rankings import Rankings
from whywrong.corpus.schema import answer_ids
from whywrong.support.files import write_text


def write_submission(path: Path, rows: pd.DataFrame, rankings: Rankings) -> None:
    guesses = [" ".join(ids[:25]) for ids in rankings.select(rows["id"]).misconceptions]
    table = pd.DataFrame({"QuestionId_Answer": list(answer_ids(rows)), "MisconceptionId": guesses})
    write_text(path, table.to_csv(index=False, lineterminator="\n"))
