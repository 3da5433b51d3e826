"""Wrong answers gathered by question, as lines of text that cannot pass for anything else."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from whywrong.data.queries import QueryView
from whywrong.data.schema import Row
from whywrong.llm.entries import one_line

_MOST_ANSWERS = 8
_INLINE_MATHS = re.compile(r"(\\\\)|\\\( ?| ?\\\)")


@dataclass(frozen=True)
class Question:
    stem: str
    """The lines for its topic, its text and its correct answer."""
    wrong: tuple[str, ...]
    rows: tuple[int, ...]
    """The position of each wrong answer among the rows."""

    def text(self, number: int) -> str:
        lines = (
            f"Wrong {key}: {text}" for key, text in zip(self.keys(number), self.wrong, strict=True)
        )
        return "\n".join(["<question>", self.stem, *lines, "</question>"])

    def keys(self, number: int) -> list[str]:
        return [f"{number}{letter}" for letter in ascii_lowercase[: len(self.wrong)]]


def by_question(rows: Sequence[Row], view: QueryView) -> list[Question]:
    """By text, since a file with one wrong answer to a row may have no ids.

    A wrong answer that comes again starts another copy of its question.
    """
    groups: dict[tuple[str, int], list[tuple[str, int]]] = defaultdict(list)
    copies: Counter[tuple[str, str]] = Counter()
    for position, row in enumerate(rows):
        fields = {
            name: one_line(_INLINE_MATHS.sub(lambda found: found[1] or "$", text))
            for name, text in view.fields(row).items()
        }
        lines = {"Topic": "topic", "Question": "question", "Correct": "correct"}
        stem = "\n".join(
            f"{title}: {fields[name]}" for title, name in lines.items() if fields[name]
        )
        note = f" (Note on this answer: {fields['rationale']})" if fields["rationale"] else ""
        groups[stem, copies[stem, fields["wrong"]]].append((fields["wrong"] + note, position))
        copies[stem, fields["wrong"]] += 1
    questions = []
    for (stem, _), answers in groups.items():
        answers.sort()
        for at in range(0, len(answers), _MOST_ANSWERS):
            wrong, positions = zip(*answers[at : at + _MOST_ANSWERS], strict=True)
            questions.append(Question(stem, wrong, positions))
    return questions
