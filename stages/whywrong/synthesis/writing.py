"""The writer's prompts: a new question for a misconception, a harder one, or one for a cluster."""

from collections.abc import Mapping

from whywrong.backends.tokens import Chat
from whywrong.data.schema import Row
from whywrong.data.text import plain
from whywrong.llm.client import Form, few_shot
from whywrong.synthesis.prompting import PLAIN_JSON
from whywrong.synthesis.seeding import Seed


class NewQuestion(Form):
    question: str

    def cells(self) -> Row:
        return {"question": self.question}


class HarderQuestion(Form):
    with_extra_step: str
    varied: str
    checked_question: str

    def cells(self) -> Row:
        return {"question": self.checked_question}


class ClusterQuestion(Form):
    misconception: str
    question: str

    def cells(self) -> Row:
        return {"question": self.question, "detail": self.misconception}


_ROLE = "You write short maths questions that a pupil with a given misconception gets wrong."
_CONCRETE = "It must give real numbers, need no picture or options, and have exactly one answer."
_HARDER_EXAMPLE = (
    "Misconception: Thinks an hour has 100 minutes\n"
    "First: How many minutes are in 2 hours?\n"
    "Second: A film lasts 3 hours. How many minutes is that?",
    HarderQuestion(
        with_extra_step="How many minutes are in 2 hours and 10 minutes?",
        varied="A concert lasts 4 hours and 25 minutes. How long is it?",
        checked_question="A concert lasts 4 hours and 25 minutes. How many minutes is that?",
    ),
)

FORMS: dict[str, type[NewQuestion | HarderQuestion | ClusterQuestion]] = {
    "harder": HarderQuestion,
    "grouped": ClusterQuestion,
}


def writing_chat(strategy: str, seed: Seed, sample: int, name_of: Mapping[str, str]) -> Chat:
    names = [name_of[key] for key in seed.targets]
    shown = [(name_of[row["label"]], plain(row["question"])) for row in seed.examples]
    if strategy == "harder":
        instruction = (
            f"{_ROLE} Add one step to the first question. Vary its numbers and setting, drawing on "
            f"the second. Then check it and give the revised question. {_CONCRETE} {PLAIN_JSON}"
        )
        task = f"Misconception: {names[0]}\nFirst: {shown[0][1]}\nSecond: {shown[1][1]}"
        return few_shot(instruction, [_HARDER_EXAMPLE], task)
    if strategy == "grouped":
        instruction = (
            f"{_ROLE} The listed misconceptions are easily confused. Take one, word for word, or "
            "name a close one that the list lacks, and write a question that tells it from the "
            f"others. {_CONCRETE} {PLAIN_JSON}"
        )
        turn = sample % len(names)  # Models favour the first entry, so each gets its turn there.
        listed = [
            (
                f"Misconceptions:\n- {name}",
                ClusterQuestion.model_construct(misconception=name, question=text),
            )
            for name, text in shown
        ]
        return few_shot(
            instruction, listed, "\n- ".join(["Misconceptions:", *names[turn:], *names[:turn]])
        )
    rule = "" if strategy == "random" else f"{_CONCRETE} "
    examples = [
        (f"Misconception: {name}", NewQuestion.model_construct(question=text))
        for name, text in shown
    ]
    return few_shot(
        f"{_ROLE} Write a new one. {rule}{PLAIN_JSON}", examples, f"Misconception: {names[0]}"
    )
