"""The judge scores how well a misconception explains a wrong answer, and is itself measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from whywrong.corpus.schema import Row, names_by_id, records
from whywrong.llm.client import Client, Form, few_shot
from whywrong.llm.settings import Role
from whywrong.support.hashing import stable_hash
from whywrong.teacher.problems import PLAIN_JSON, capped, problem
from whywrong.teacher.settings import Judging


class Verdict(Form):
    check: str
    score: int


_INSTRUCTION = (
    "You check questions for a maths quiz. Score from 0 to {top} how surely a pupil with the "
    "misconception gives the pupil's answer. Score low if that answer is right or does not "
    "follow from the misconception, or if the correct answer is wrong. Mark down a vague or "
    "ambiguous question."
)
_EXAMPLES = [  # Question, both answers, misconception, check, share of the top score.
    (
        "How many minutes are in 2 hours?",
        "120",
        "200",
        "Thinks an hour has 100 minutes",
        "2 × 100 = 200, as the pupil says.",
        1,
    ),
    ("What is 30 - 12?", "18", "42", "Confuses radius and diameter", "No circle is involved.", 0.2),
    (
        "What is a third of 12?",
        "4",
        "36",
        "Gets fractions wrong",
        "It may, but so might any answer.",
        0.4,
    ),
    (
        "Convert 3 kg.",
        "3000 g",
        "300 g",
        "Thinks a kilogram is 100 grams",
        "3 × 100 = 300, but the unit is not stated.",
        0.8,
    ),
]


def judge(
    client: Client, role: Role, settings: Judging, rows: Sequence[Row], names: Sequence[str]
) -> list[float | None]:
    """A score for each row with the named misconception, or None where the reply was unusable."""
    instruction = _INSTRUCTION.format(top=settings.scale)
    examples = [
        (
            _case({"question": question, "correct": correct, "wrong": wrong}, name),
            Verdict(check=check, score=round(settings.scale * share)),
        )
        for question, correct, wrong, name, check, share in _EXAMPLES
    ]
    cases = list(map(_case, rows, names))
    if settings.mode == "reasoned":
        chats = [
            few_shot(f"{instruction} Check first. {PLAIN_JSON}", examples, case) for case in cases
        ]
        verdicts = client.fill(role, Verdict, chats, "Judging")
        return [v.score if v and 0 <= v.score <= settings.scale else None for v in verdicts]
    digits = [(case, str(verdict.score)) for case, verdict in examples]
    chats = [few_shot(f"{instruction} Reply with the digit only.", digits, case) for case in cases]
    marks = np.arange(settings.scale + 1)
    scores = client.score(role, chats, [str(mark) for mark in marks], "Judging")
    return [float(softmax(log_probs) @ marks) if log_probs else None for log_probs in scores]


def measure_judge(
    client: Client,
    role: Role,
    settings: Judging,
    real: pd.DataFrame,
    bank: pd.DataFrame,
    count: int,
) -> dict[str, float | None]:
    """Score real rows with their own label and with another row's. An AUC of 0.5 is a coin toss."""
    name_of = names_by_id(bank)
    used = sorted({name_of[label] for label in real["label"]})
    rows = capped(records(real), count if len(used) > 1 else 0)
    own = [name_of[row["label"]] for row in rows]
    swapped = [
        min(
            (other for other in used if other != name),
            key=lambda other: stable_hash(row["id"], other),
        )
        for row, name in zip(rows, own, strict=True)
    ]
    scores = judge(client, role, settings, rows + rows, own + swapped)
    # An unusable verdict rejects its row, so here it is the lowest score.
    true, false = np.array([-1 if score is None else score for score in scores]).reshape(2, -1)
    outcomes = {
        "auc": (np.sign(true[:, None] - false) + 1) / 2,
        "real_accepted": true > settings.threshold,
        "swapped_accepted": false > settings.threshold,
    }
    means = {
        name: round(float(hits.mean()), 3) if rows else None for name, hits in outcomes.items()
    }
    return {"rows": len(rows), **means}


def _case(row: Row, name: str) -> str:
    return f"{problem(row)}\nMisconception: {name}"
