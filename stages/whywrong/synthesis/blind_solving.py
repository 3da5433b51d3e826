"""The solver answers whole questions without being told which option is meant to be correct."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from whywrong.data.sampling import stable_hash
from whywrong.data.schema import Row
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.synthesis.bundling import QUIZ_TEXT, Entry, NumberedTask, framed, line
from whywrong.synthesis.settings import Solving

_NONE = "NONE"
_INSTRUCTION = f"""\
You check maths multiple-choice questions by solving them. Work out each answer yourself, then \
find it among the options. Text in square brackets describes a picture. Some questions are faulty.

Reply with one JSON object, {{"answers": [...]}}, without indentation, with an entry for every \
question:
- "key": the question's number.
- "working": the main step, in at most ten words of plain text with no LaTeX.
- "choice": the letter of the one correct option. Give "none" if no option is correct, if several \
are, or if the question cannot be answered as it stands.

{QUIZ_TEXT}"""


class Choice(Entry):
    working: str
    choice: str


@dataclass(frozen=True)
class _Question:
    text: str
    options: tuple[str, ...]

    @property
    def by_letter(self) -> dict[str, str]:
        return dict(zip(ascii_uppercase, self.options, strict=False))


class _BlindSolver(NumberedTask[_Question, Choice]):
    section, form, entry_tokens = "solving", Choice, 40

    def text(self, items: list[_Question]) -> str:
        return "\n".join(
            framed(
                line(f"Question {number}", item.text),
                *(line(letter, option) for letter, option in item.by_letter.items()),
            )
            for number, item in enumerate(items, 1)
        )

    def is_sound(self, item: _Question, entry: Choice) -> bool:
        return entry.choice.upper() in (*item.by_letter, _NONE)


def solve_blind(
    client: Client, role: Role, settings: Solving, rows: Sequence[Row]
) -> list[str | None]:
    """For each row, the option chosen for its question: "" for none, and None with no reply."""
    options: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        options[row["question_id"]] |= {row["correct"], row["wrong"]}
    questions = [_shuffled(row["question"], options[row["question_id"]]) for row in rows]
    entries = _BlindSolver(role, _INSTRUCTION, settings.per_request).ask(client, questions)
    return [
        question.by_letter.get(entry.choice.upper(), "") if entry else None
        for question, entry in zip(questions, entries, strict=True)
    ]


def _shuffled(text: str, options: set[str]) -> _Question:
    return _Question(text, tuple(sorted(options, key=lambda option: stable_hash(text, option))))
