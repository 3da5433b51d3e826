"""The judge scores how well a misconception explains a wrong answer, and is itself measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from whywrong.data.sampling import capped, stable_hash
from whywrong.data.schema import Row, names_by_id, records
from whywrong.llm.client import Client, Form, few_shot
from whywrong.llm.settings import Role
from whywrong.synthesis.prompting import PLAIN_JSON, problem
from whywrong.synthesis.settings import Judging


class Verdict(Form):
    check: str
    score: int


_SCORE = (
    "You check questions for a maths quiz. Score from 0 to {top} how surely a pupil with the "
    "misconception gives the pupil's answer. Score low if that answer is right or does not "
    "follow from the misconception, or if the correct answer is wrong. Mark down a vague or "
    "ambiguous question. Check first."
)
_DECIDE = (
    "You check questions for a maths quiz. Say No if the pupil's answer is right or does not "
    "follow from the misconception, if the correct answer is wrong, or if the question is vague. "
    "Reply Yes or No only."
)
_ASK = "\nDoes the misconception lead to the pupil's answer?"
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
    examples = [
        (
            _case({"question": question, "correct": correct, "wrong": wrong}, name),
            Verdict(check=check, score=round(settings.scale * share)),
        )
        for question, correct, wrong, name, check, share in _EXAMPLES
    ]
    cases = list(map(_case, rows, names))
    if settings.mode == "reasoned":
        instruction = f"{_SCORE.format(top=settings.scale)} {PLAIN_JSON}"
        chats = [few_shot(instruction, examples, case) for case in cases]
        verdicts = client.fill(role, Verdict, chats, "Judging")
        return [v.score if v and 0 <= v.score <= settings.scale else None for v in verdicts]
    # Small models tell Yes from No better than one digit from another.
    decided = [
        (case + _ASK, "Yes" if 2 * verdict.score > settings.scale else "No")
        for case, verdict in examples
    ]
    chats = [few_shot(_DECIDE, decided, case + _ASK) for case in cases]
    answers = client.score(role, chats, ["Yes", "No"], "Judging")
    return [settings.scale * float(softmax(answer)[0]) if answer else None for answer in answers]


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
