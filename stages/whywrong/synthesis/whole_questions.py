"""A strong writer's task: many questions to a request, each with its labelled wrong answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from string import ascii_uppercase

import pandas as pd

from whywrong.data.schema import Row, records
from whywrong.llm.client import Client
from whywrong.llm.entries import one_line
from whywrong.llm.settings import Role
from whywrong.synthesis.bundling import QUIZ_TEXT, Entry, LenientForm, NumberedTask, framed, line
from whywrong.synthesis.relatedness import Relatedness
from whywrong.synthesis.seeding import Seed
from whywrong.synthesis.settings import Generation, Writing

_STYLE_EXAMPLES = 12
_SUBJECTS = 200

_INSTRUCTION = """\
You write diagnostic multiple-choice maths questions for a teachers' quiz, in which each wrong \
answer reveals one misconception from their bank. Write one new question for each numbered task.

{aim}

- One wrong answer is what a pupil with the task's target misconception gives. Put it first.
- {others}
- Each wrong answer must follow from exactly its own misconception: a pupil who has that one, and \
makes no other slip, gives just this answer. Choose numbers for which the correct answer and all \
the wrong ones differ, and for which no other listed misconception explains a wrong answer better.
- Exactly one answer is correct. The options are shuffled and have no letters, so the question \
neither lists them nor refers to their order.
- Match the quiz's real questions in level, tone and form, and vary the form as they do: \
calculations, word problems, a missing number or step, pupils' statements to judge, and answers in \
words as well as numbers. Where the topic calls for a diagram, graph or table, describe it in \
square brackets, with all that is needed to answer.
- Copy no example, and never name or hint at the misconception in the question or its answers.

Reply with one JSON object, {{"answers": [...]}}, without indentation, with an entry for every task:
- "key": the task's number.
- "subject": the question's topic. Use one of the quiz's subjects if one fits.
- "skill": what the question tests, as a short phrase that starts with a verb.
- "question": its text.
- "correct": the correct answer alone, with no working.
- "wrong": the wrong answers, each as {{"id": its misconception's id, "answer": the answer alone}}.
Write maths as plain text, such as 3/4, x^2, √5 and 2 × 3, with no LaTeX and no backslashes.

{quiz_text}"""
_OTHERS = (
    "Add up to {count} more, each for a different misconception from the list, whether or not that "
    "is another task's target. Design the question so that they apply, but leave one out rather "
    "than label it loosely."
)
_NO_OTHERS = "Give no other wrong answer."
_TYPICAL = "Write the question that a teacher would most likely set to reveal the target."
_AIMS = {
    "shared": (
        "Below a task may be questions that already reveal its target, which show what the "
        "teachers mean by it. Write one that reveals it in another way: change the form or the "
        "setting, and not only the numbers."
    ),
    "harder": (
        "Below a task may be questions that already reveal its target. Write a harder variant: add "
        "one step, or use a less familiar representation, and change the numbers and the setting. "
        "Where none is shown, write a question of two steps. The misconception must still be the "
        "only error behind its wrong answer."
    ),
}


class WrongAnswer(LenientForm):
    id: str
    answer: str


class WholeQuestion(Entry):
    subject: str
    skill: str
    question: str
    correct: str
    wrong: list[WrongAnswer]


@dataclass(frozen=True)
class Assignment:
    """One question to write."""

    target: str
    sample: int
    related: tuple[str, ...]
    own_examples: tuple[str, ...]
    style_examples: tuple[str, ...]


class WholeQuestionWriter(NumberedTask[Assignment, WholeQuestion]):
    section, form, entry_tokens = "writing", WholeQuestion, 200

    def __init__(
        self,
        role: Role,
        settings: Writing,
        generation: Generation,
        name_of: Mapping[str, str],
        real: pd.DataFrame,
        split: str,
    ) -> None:
        """`real` is the train split, and `split` stands for the params that drew it."""
        others = settings.wrong_answers - 1
        instruction = _INSTRUCTION.format(
            aim=_AIMS.get(generation.strategy, _TYPICAL),
            others=_OTHERS.format(count=others) if others else _NO_OTHERS,
            quiz_text=QUIZ_TEXT,
        )
        named = real.loc[real["subject"] != "", ["subject", "subject_id", "parents"]]
        self._subjects = {row["subject"]: row for row in records(named)}
        common = sorted(named["subject"].value_counts().index[:_SUBJECTS])
        listed = f"\n\nThe quiz's subjects: {'; '.join(map(one_line, common))}" if common else ""
        super().__init__(role, instruction + listed, settings.per_request or 1)
        # A question was written in sight of the other tasks' examples, which another split may
        # hold out. So it is reused only under the same split.
        self._identity = f"{instruction}\n{split}\n{generation.seed}\n"
        self._settings, self._questions, self._name_of = settings, generation.questions, name_of
        self._id_of = {one_line(key): key for key in name_of}

    def write(
        self, client: Client, seeds: list[Seed], relatedness: Relatedness
    ) -> Iterator[tuple[str, int, list[Row]]]:
        """Each question's target and sample number, and a row for each of its wrong answers."""
        examples = {seed.targets[0]: seed.examples[::-1] for seed in seeds}
        assignments = []
        for target in relatedness.in_order(list(examples)):
            related = tuple(relatedness.nearest(target, self._settings.related))
            own = tuple(self._example(row) for row in examples[target] if row["label"] == target)
            style = tuple(
                self._example(row, line("Misconception", self._name_of[row["label"]]))
                for row in examples[target]
                if row["label"] != target
            )
            assignments += [
                Assignment(target, sample, related, own, style) for sample in range(self._questions)
            ]
        for each, written in zip(assignments, self.ask(client, assignments), strict=True):
            rows = self._rows(each.target, written) if written else [{"reason": "unwritten"}]
            yield each.target, each.sample, rows

    def describe(self, item: Assignment) -> str:
        return self._identity + self.text([item])

    def text(self, items: list[Assignment]) -> str:
        in_turn = chain.from_iterable(zip_longest(*(item.style_examples for item in items)))
        style = list(dict.fromkeys(filter(None, in_turn)))[:_STYLE_EXAMPLES]
        listed = dict.fromkeys(key for item in items for key in (item.target, *item.related))
        parts = {
            "Real questions from the quiz, each with one of its wrong answers, for style:": style,
            "The misconceptions that you may use, each after its id:": map(self._named, listed),
            "The tasks:": (self._task(number, item) for number, item in enumerate(items, 1)),
        }
        return "\n\n".join("\n".join([title, *lines]) for title, lines in parts.items() if lines)

    def is_sound(self, item: Assignment, entry: WholeQuestion) -> bool:
        return any(self._label(wrong) == item.target for wrong in entry.wrong)

    def _task(self, number: int, item: Assignment) -> str:
        again = f" (question {item.sample + 1} for it, unlike the others)" if item.sample else ""
        title = f"Task {number}. Target{again}: {self._named(item.target)}"
        return "\n".join([title, *item.own_examples])

    def _named(self, key: str) -> str:
        return f"[{one_line(key)}] {one_line(self._name_of[key])}"

    def _example(self, row: Row, *more: str) -> str:
        titles = {"Subject": "subject", "Skill": "construct", "Question": "question"}
        titles |= {"Correct": "correct", "Wrong": "wrong"}
        return framed(*(line(title, row[key]) for title, key in titles.items() if row[key]), *more)

    def _label(self, wrong: WrongAnswer) -> str:
        return self._id_of.get(wrong.id) or self._id_of.get(wrong.id.strip("[]"), "")

    def _rows(self, target: str, written: WholeQuestion) -> list[Row]:
        shared = self._subjects.get(written.subject, {"subject": written.subject}) | {
            "construct": written.skill,
            "question": written.question,
            "correct": written.correct,
        }
        answers = sorted(written.wrong, key=lambda wrong: self._label(wrong) != target)
        options = ascii_uppercase[1 : 1 + self._settings.wrong_answers]
        return [
            shared
            | {"option": option, "wrong": wrong.answer, "label": self._label(wrong)}
            | ({} if self._label(wrong) else {"reason": "unknown_label", "detail": wrong.id})
            for option, wrong in zip(options, answers, strict=False)
        ]
