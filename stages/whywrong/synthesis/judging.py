"""The judge scores how well a misconception explains a wrong answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from scipy.special import softmax

from whywrong.data.schema import Row
from whywrong.llm.client import Client, Form, few_shot
from whywrong.llm.settings import Role
from whywrong.synthesis.bundling import QUIZ_TEXT, Entry, NumberedTask, framed, line
from whywrong.synthesis.prompting import PLAIN_JSON, problem
from whywrong.synthesis.settings import Judging


@dataclass(frozen=True)
class Case:
    """A wrong answer with the name of a misconception."""

    question: str
    correct: str
    wrong: str
    name: str
    true_name: str = ""
    """Set when the judge itself is measured. It is never shown."""

    @classmethod
    def of(cls, row: Row, name: str, true_name: str = "") -> "Case":
        return cls(row["question"], row["correct"], row["wrong"], name, true_name)

    def gives_away(self, other: "Case") -> bool:
        """Whether it shows the question of a case that measures the judge, or its hidden label."""
        hidden = other.true_name != other.name and self.name == other.true_name
        return bool(other.true_name) and (hidden or self.question == other.question)


class NumberedVerdict(Entry):
    check: str
    score: int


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
_SCORE_MANY = """\
You check the labels of a maths quiz. Each numbered wrong answer is labelled with a misconception. \
Work out what a pupil who has that misconception, and makes no other slip, would answer. Then \
score the label from 0 to {top}. Text in square brackets describes a picture.

- Give {top} if the misconception leads to exactly this wrong answer, and describes the error well.
- Give more than half of {top} only if a teacher would accept the label.
- Give less than half if it is on the right topic but leads to another answer, or if it needs a \
second error to reach this one.
- Give 0 if it is unrelated, if the wrong answer is right, or if the correct answer is wrong.
Mark down a vague or ambiguous question. Judge each label by itself: any number of them may be bad.

Reply with one JSON object, {{"answers": [...]}}, without indentation, with an entry for every \
wrong answer:
- "key": its number.
- "check": where the misconception leads, in at most ten words of plain text with no LaTeX.
- "score": a whole number.

{quiz_text}"""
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


class _BundledJudge(NumberedTask[Case, NumberedVerdict]):
    section, form, entry_tokens = "judging", NumberedVerdict, 40

    def __init__(self, role: Role, scale: int, per_request: int) -> None:
        super().__init__(role, _SCORE_MANY.format(top=scale, quiz_text=QUIZ_TEXT), per_request)
        self._scale = scale

    def text(self, items: list[Case]) -> str:
        """Wrong answers to one question share its text."""
        blocks = []
        numbered = enumerate(items, 1)
        for stem, cases in groupby(numbered, lambda pair: (pair[1].question, pair[1].correct)):
            lines = [line("Question", stem[0]), line("Correct", stem[1])]
            for number, case in cases:
                lines += [line(f"Wrong {number}", case.wrong), line(f"Label {number}", case.name)]
            blocks.append(framed(*lines))
        return "\n".join(blocks)

    def is_sound(self, item: Case, entry: NumberedVerdict) -> bool:
        return 0 <= entry.score <= self._scale

    def may_join(self, item: Case, bundle: list[Case]) -> bool:
        return not any(item.gives_away(other) or other.gives_away(item) for other in bundle)


def judge(
    client: Client, role: Role, settings: Judging, rows: Sequence[Row], name_of: Mapping[str, str]
) -> list[float | None]:
    """A score for each row's label, or None where the reply was unusable."""
    cases = [Case.of(row, name_of[row["label"]]) for row in rows]
    return score_cases(client, role, settings, cases)


def score_cases(
    client: Client, role: Role, settings: Judging, cases: Sequence[Case]
) -> list[float | None]:
    if not settings.per_request:
        return _score_singly(client, role, settings, list(map(_text, cases)))
    verdicts = _BundledJudge(role, settings.scale, settings.per_request).ask(client, cases)
    return [verdict.score if verdict else None for verdict in verdicts]


def _score_singly(
    client: Client, role: Role, settings: Judging, cases: Sequence[str]
) -> list[float | None]:
    examples = [
        (
            _text(Case(question, correct, wrong, name)),
            Verdict(check=check, score=round(settings.scale * share)),
        )
        for question, correct, wrong, name, check, share in _EXAMPLES
    ]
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


def _text(case: Case) -> str:
    return f"{problem(vars(case))}\nMisconception: {case.name}"
