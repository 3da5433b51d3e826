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
from whywrong.synthesis.blind_solving import solve_blind
from whywrong.synthesis.bundling import in_one_round
from whywrong.synthesis.funnel import Funnel
from whywrong.synthesis.judging import judge
from whywrong.synthesis.settings import Judging, Solving


def drop_duplicates(
    funnel: Funnel, known: Iterable[Row], columns: Sequence[str], unit: str = "id"
) -> None:
    """Reject a row that agrees in these columns with a known row or an earlier candidate.

    Candidates with the same value in the column `unit` do not repeat each other.
    """

    def key(row: Row) -> tuple[str, ...]:
        return tuple(wording(row[column]) for column in columns)

    first: dict[tuple[str, ...], str | None] = dict.fromkeys(map(key, known))
    repeats = [first.setdefault(key(row), row[unit]) != row[unit] for row in funnel.live]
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
    _apply_scores(funnel, judge(client, role, judging, funnel.live, name_of), judging)


def drop_disputed_and_judged_low(
    funnel: Funnel,
    client: Client,
    solver: tuple[Role, Solving],
    scorer: tuple[Role, Judging],
    name_of: Mapping[str, str],
) -> None:
    """The judge does not wait for the solver, so that their batch files go out together."""
    rows = funnel.live
    choices, scores = in_one_round(
        lambda: solve_blind(client, *solver, rows), lambda: judge(client, *scorer, rows, name_of)
    )
    score_of = dict(zip((row["id"] for row in rows), scores, strict=True))
    for row, choice in zip(rows, choices, strict=True):
        if choice is None:
            row["reason"] = "unsolved"
        elif choice != row["correct"]:
            row.update(reason="disputed", detail=f"The solver chose {choice or 'no option'}")
    _apply_scores(funnel, [score_of[row["id"]] for row in funnel.live], scorer[1])


def _apply_scores(funnel: Funnel, scores: Sequence[float | None], judging: Judging) -> None:
    funnel.fill("unjudged", scores, lambda score: {"score": f"{score:.3f}"})
    funnel.reject(JUDGED_LOW, (float(row["score"]) <= judging.threshold for row in funnel.live))
