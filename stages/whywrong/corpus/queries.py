"""What a model is shown of a wrong answer. The label is never part of it."""

from typing import Literal

from whywrong.corpus.schema import Row
from whywrong.corpus.text import plain
from whywrong.support.params import Settings

SHORTEN = ("rationale", "question", "topic")
"""The fields that give way, in this order, when a query is too long. The answers never do."""


class QueryView(Settings):
    subjects: Literal["none", "own", "parents"]
    rationale: Literal["none", "short", "long"]
    latex: Literal["plain", "keep"]

    def fields(self, row: Row) -> Row:
        subjects = {
            "none": [],
            "own": [row["subject"]],
            "parents": [row["parents"], row["subject"]],
        }
        rationales = {
            "none": "",
            "short": row["summary"] or row["rationale"],
            "long": row["rationale"] or row["summary"],
        }
        fields = {
            "topic": " > ".join(filter(None, [*subjects[self.subjects], row["construct"]])),
            "question": row["question"],
            "correct": row["correct"],
            "wrong": row["wrong"],
            "rationale": rationales[self.rationale],
        }
        return {name: self.clean(text) for name, text in fields.items()}

    def clean(self, text: str) -> str:
        return plain(text) if self.latex == "plain" else text


def query_text(fields: Row) -> str:
    lines = [
        fields["topic"],
        fields["question"],
        f"Correct: {fields['correct']}",
        f"Wrong: {fields['wrong']}",
        fields["rationale"],
    ]
    return "\n".join(filter(None, lines))


def without_rationale(row: Row) -> Row:
    return row | {"rationale": "", "summary": ""}
