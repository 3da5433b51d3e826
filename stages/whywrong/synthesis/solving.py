"""Solve each question twice, correctly and under its misconception, and name its construct."""

from collections.abc import Mapping

import pandas as pd

from whywrong.data.schema import records
from whywrong.data.wording import most_alike
from whywrong.llm.client import Client, Form, few_shot
from whywrong.llm.settings import Role
from whywrong.synthesis.funnel import Funnel
from whywrong.synthesis.prompting import PLAIN_JSON


class Solution(Form):
    working: str
    answer: str


class Construct(Form):
    skill: str


_QUESTIONS = ("How many minutes are in 2 hours?", "Simplify 5y + 3y.", "What is a third of 12?")
_SOLVE = f"Solve the question. Keep the working brief, and give the answer alone. {PLAIN_JSON}"
_SOLVED = (
    Solution(working="2 × 60 = 120", answer="120"),
    Solution(working="5 + 3 = 8 lots of y", answer="8y"),
    Solution(working="12 ÷ 3 = 4", answer="4"),
)
_ERR = (
    "You play a pupil who has the given misconception and no other. Answer as they would, so "
    f"wrongly. Keep the working brief, and give their answer alone. {PLAIN_JSON}"
)
_ERRED = {
    "Thinks an hour has 100 minutes": Solution(working="I use 100 for 60: 2 × 100", answer="200"),
    "Multiplies like terms when adding": Solution(working="I multiply: 5y × 3y", answer="15y^2"),
    "Subtracts the denominator": Solution(working="I subtract, not divide: 12 - 3", answer="9"),
}
_NAME = f"Name the one skill that the question tests, in a few words. {PLAIN_JSON}"
_SKILLS = ("Convert hours to minutes", "Collect like terms", "Find a unit fraction of an amount")


def solve_twice(funnel: Funnel, client: Client, role: Role, name_of: Mapping[str, str]) -> None:
    solved = list(zip(_QUESTIONS, _SOLVED, strict=True))
    chats = [few_shot(_SOLVE, solved, row["question"]) for row in funnel.live]
    funnel.fill(
        "unsolved",
        client.fill(role, Solution, chats, "Solving"),
        lambda form: {"correct": form.answer},
    )

    erred = [
        (_under(question, name), form)
        for question, (name, form) in zip(_QUESTIONS, _ERRED.items(), strict=True)
    ]
    chats = [
        few_shot(_ERR, erred, _under(row["question"], name_of[row["label"]])) for row in funnel.live
    ]
    funnel.fill(
        "unsolved",
        client.fill(role, Solution, chats, "Erring"),
        lambda form: {"wrong": form.answer},
    )


def infer_constructs(funnel: Funnel, client: Client, role: Role, real: pd.DataFrame) -> None:
    """The subject is that of the training question whose wording is closest."""
    examples = [
        (question, Construct(skill=skill))
        for question, skill in zip(_QUESTIONS, _SKILLS, strict=True)
    ]
    chats = [few_shot(_NAME, examples, row["question"]) for row in funnel.live]
    funnel.fill(
        "no_construct",
        client.fill(role, Construct, chats, "Naming"),
        lambda form: {"construct": form.skill},
    )

    texts = [f"{row['construct']} {row['question']}" for row in funnel.live]
    nearest, _ = most_alike(texts, real["construct"] + " " + real["question"])
    subjects = records(real[["subject_id", "subject", "parents"]].iloc[nearest[:, 0]])
    for row, subject in zip(funnel.live, subjects, strict=True):
        row.update(subject)


def _under(question: str, name: str) -> str:
    return f"Question: {question}\nMisconception: {name}"
