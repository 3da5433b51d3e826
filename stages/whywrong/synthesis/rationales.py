"""Rationales: an account of each error, by a model that is never shown a label."""

from whywrong.backends.tokens import Chat
from whywrong.data.sampling import capped
from whywrong.data.schema import Row
from whywrong.llm.client import Client, Form, few_shot
from whywrong.llm.settings import Role
from whywrong.synthesis.prompting import PLAIN_JSON, problem


class Rationale(Form):
    steps: str
    misunderstanding: str


_INSTRUCTION = (
    "A pupil answered a maths question wrongly. Briefly trace the steps that lead to their answer, "
    f"then name the misunderstanding in one general sentence. {PLAIN_JSON}"
)
EXAMPLE = (
    "Question: How many minutes are there in 2 hours?\nCorrect answer: 120\nPupil's answer: 200",
    Rationale(
        steps="The pupil worked out 2 × 100 instead of 2 × 60.",
        misunderstanding="They think an hour has 100 minutes.",
    ),
)


def rationale_chat(row: Row) -> Chat:
    topic = " > ".join(filter(None, [row["parents"], row["subject"], row["construct"]]))
    return few_shot(_INSTRUCTION, [EXAMPLE], (f"Topic: {topic}\n" if topic else "") + problem(row))


def add_rationales(client: Client, role: Role, rows: list[Row], limit: int | None) -> None:
    """Write up to `limit` of the missing rationales into `rows`. Imported ones stay."""
    gaps = capped((row for row in rows if not row["rationale"] + row["summary"]), limit)
    forms = client.fill(role, Rationale, list(map(rationale_chat, gaps)), "Reasoning")
    for row, form in zip(gaps, forms, strict=True):
        if form:
            row["rationale"] = f"{form.steps} {form.misunderstanding}"
            row["summary"] = form.misunderstanding


def add_other_rationales(
    client: Client, role: Role, models: list[str], rows: list[Row], limit: int | None
) -> None:
    """A further rationale from each of these models, which take the role's place in turn."""
    gaps = capped((row for row in rows if not row["other_rationales"]), limit)
    for model in models:
        stand_in = role.model_copy(update={"model": model})
        forms = client.fill(stand_in, Rationale, list(map(rationale_chat, gaps)), "Reasoning")
        for row, form in zip(gaps, forms, strict=True):
            if form:
                text = f"{row['other_rationales']}\n{form.steps} {form.misunderstanding}"
                row["other_rationales"] = text.strip()
