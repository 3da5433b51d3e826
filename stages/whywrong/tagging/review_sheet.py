"""One row for each wrong answer, with what a person needs to accept or correct its tag."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whywrong.data.rankings import Array
from whywrong.data.readable import readable
from whywrong.data.reading.columns import spelling
from whywrong.data.schema import answer_ids, names_by_id
from whywrong.data.verdicts import NO_MISCONCEPTION, NONE, verdict_texts
from whywrong.data.wording import most_alike
from whywrong.fusion.calibration import PRECISION
from whywrong.tagging.flags import flags, with_label_ids
from whywrong.tagging.tags import Tags

SHOWN = 3
CHOICES = 10
"""The suggestions in a row's drop-down list."""
_GUESSES = r"^(Misconception\d|Probabilit|Id\d|Account|Proposal|Nearest|Shortlist)"
_RUNNERS_UP = r"^(Misconception|Probability|Id)[2-9]"


def review_sheet(
    rows: pd.DataFrame,
    tags: Tags,
    bank: pd.DataFrame,
    examples: pd.DataFrame,
    precision: float = PRECISION,
    own_columns: Sequence[tuple[str, list[str]]] = (),
) -> pd.DataFrame:
    name_of = names_by_id(bank) | {NONE: NO_MISCONCEPTION}
    rows = with_label_ids(rows, bank)
    flagged, rankings = flags(rows, tags, bank, precision), tags.rankings
    verdicts = pd.Series(rankings.misconceptions[:, 0]).map(verdict_texts(bank))
    columns: dict[str, object] = {
        "QuestionId_Answer": list(answer_ids(rows)),
        "Question": list(map(readable, rows["question"])),
        "CorrectAnswer": list(map(readable, rows["correct"])),
        "WrongAnswer": list(map(readable, rows["wrong"])),
        "Verdict": verdicts.where(tags.confirmed, ""),
    }
    for place, ids in enumerate(rankings.misconceptions.T[:SHOWN]):
        columns[f"Misconception{place + 1}"] = [name_of[key] for key in ids]
        columns[f"Probability{place + 1}"] = np.exp(rankings.log_probs[:, place]).round(3)
        columns[f"Id{place + 1}"] = ids
    if tags.remarks:
        columns["Account"] = [remark.account for remark in tags.remarks]
        columns["Proposal"] = [remark.proposal for remark in tags.remarks]
        columns["Probabilities"] = "calibrated" if tags.calibration else "the model's own estimates"
    columns |= _nearest_examples(rows, examples[examples["name"].isin(bank["name"])])
    if (rows["label"] != "").any():
        columns["GivenId"] = list(rows["label"])
        columns["GivenMisconception"] = [
            key and name_of.get(key, "(not in the bank)") for key in rows["label"]
        ]
        columns["LabelDoubted"] = flagged.doubted
    if tags.learned:
        columns["Confirmed"] = tags.confirmed
    columns["NeedsReview"] = flagged.needs_review
    if (sizes := tags.shortlist_sizes(rows)) is not None:
        lists = [ids[:size] for ids, size in zip(rankings.misconceptions, sizes, strict=True)]
        columns["Shortlist"] = list(map(" ".join, lists))
        columns["ShortlistNames"] = ["\n".join(f"{name_of[k]} [{k}]" for k in ids) for ids in lists]
    table = pd.DataFrame(columns)
    _blank(table, _GUESSES, flagged.unranked)
    _blank(table, _RUNNERS_UP, tags.confirmed)
    if any(flagged.notes):
        table["Note"] = list(map(" ".join, flagged.notes))
    # With these, the sheet alone is enough to train on.
    for heading, column in {"SubjectName": "subject", "ConstructName": "construct"}.items():
        if (rows[column] != "").any():
            table[heading] = list(rows[column])
    for heading, cells in own_columns:
        while spelling(heading) in map(spelling, table.columns):
            heading += " (yours)"
        table[heading] = cells
    return table


def verdict_choices(tags: Tags, bank: pd.DataFrame) -> list[list[str]]:
    """Each row's drop-down list."""
    texts = verdict_texts(bank)
    return [
        [*map(texts.__getitem__, ids[ids != NONE][:CHOICES]), NONE]
        for ids in tags.rankings.misconceptions
    ]


def _blank(table: pd.DataFrame, columns: str, rows: Array) -> None:
    for name in table.filter(regex=columns).columns:
        table[name] = table[name].mask(rows)


def _nearest_examples(rows: pd.DataFrame, examples: pd.DataFrame) -> dict[str, object]:
    if examples.empty:
        return {"NearestExample": "", "NearestExampleMisconception": ""}
    shown, known = (
        table["question"] + "\nCorrect: " + table["correct"] + "\nWrong: " + table["wrong"]
        for table in (rows, examples)
    )
    nearest = most_alike(shown, known)[0][:, 0]
    return {
        "NearestExample": list(map(readable, known.iloc[nearest])),
        "NearestExampleMisconception": list(examples["name"].iloc[nearest]),
    }
