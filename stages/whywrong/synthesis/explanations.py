"""Misconception augmentation: what each one is, and where it shows."""

import pandas as pd

from whywrong.data import schema
from whywrong.data.sampling import capped
from whywrong.llm.client import Client, Form, few_shot
from whywrong.llm.settings import Role
from whywrong.synthesis.prompting import PLAIN_JSON


class Explanation(Form):
    belief: str
    first_case: str
    second_case: str
    third_case: str


_INSTRUCTION = (
    "You know how pupils go wrong in school maths. Describe what a pupil with the given "
    "misconception believes, then three short cases in which it shows. Do not teach the right "
    f"method. {PLAIN_JSON}"
)
_EXAMPLE = (
    "Misconception: Thinks an hour has 100 minutes",
    Explanation(
        belief="The pupil treats clock time as decimal.",
        first_case="Reads 1.5 hours as 1 hour 50 minutes.",
        second_case="Says 9:45 to 10:15 is 70 minutes.",
        third_case="Turns 3 hours into 300 minutes.",
    ),
)


def explain(client: Client, role: Role, bank: pd.DataFrame, limit: int | None) -> pd.DataFrame:
    """Write up to `limit` of the missing explanations. Imported ones stay."""
    entries = schema.records(bank)
    gaps = capped((entry for entry in entries if not entry["explanation"]), limit)
    chats = [
        few_shot(_INSTRUCTION, [_EXAMPLE], f"Misconception: {entry['name']}") for entry in gaps
    ]
    for entry, form in zip(gaps, client.fill(role, Explanation, chats, "Explaining"), strict=True):
        if form:
            cases = (form.first_case, form.second_case, form.third_case)
            entry["explanation"] = "\n".join([form.belief, *(f"- {case}" for case in cases)])
    return schema.misconceptions(entries)
