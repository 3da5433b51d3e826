"""The checks that every synthetic row goes through, whether generated or imported."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from whywrong.data.schema import Row
from whywrong.data.synthetic import JUDGED_LOW
from whywrong.data.text import plain
from whywrong.data.wording import most_alike, wording
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.synthesis.answers import equal_answers
from whywrong.synthesis.funnel import Funnel
from whywrong.synthesis.judging import judge
from whywrong.synthesis.settings import Judging


def drop_duplicates(funnel: Funnel, known: Iterable[Row], columns: Sequence[str]) -> None:
    """Reject a row that agrees in these columns with a known row or an earlier candidate."""

    def key(row: Row) -> tuple[str, ...]:
        return tuple(wording(row[column]) for column in columns)

    seen = set(map(key, known))
    repeats = []
    for own in map(key, funnel.live):
        repeats.append(own in seen)
        seen.add(own)
    funnel.reject("duplicate", repeats)


def drop_near_copies(funnel: Funnel, held_out: pd.DataFrame, threshold: float) -> None:
    """Held-out questions are read for this alone, and no model sees them."""
    _, cosines = most_alike([row["question"] for row in funnel.live], held_out["question"].unique())
    funnel.reject("near_copy", (any(row.round(6) >= threshold) for row in cosines))


def drop_equal_answers(funnel: Funnel, name_of: Mapping[str, str]) -> None:
    def equal(row: Row) -> bool:
        task = f"{plain(row['question'])} {name_of[row['label']]}"
        return equal_answers(row["correct"], row["wrong"], task)

    funnel.reject("equal_answers", map(equal, funnel.live))


def drop_judged_low(
    funnel: Funnel, client: Client, role: Role, judging: Judging, name_of: Mapping[str, str]
) -> None:
    scores = judge(
        client, role, judging, funnel.live, [name_of[row["label"]] for row in funnel.live]
    )
    funnel.fill("unjudged", scores, lambda score: {"score": f"{score:.3f}"})
    funnel.reject(JUDGED_LOW, (float(row["score"]) <= judging.threshold for row in funnel.live))
