"""The columns of a file of questions, and the other headings under which they are understood."""

from whywrong.data.reading.columns import Aliases, Layout
from whywrong.data.reading.options import READINGS
from whywrong.data.reading.quizzes import LETTERS

COMMON = [
    "QuestionId",
    "QuestionText",
    "Passage",
    "ConstructId",
    "ConstructName",
    "SubjectId",
    "SubjectName",
]
KEYS = [*READINGS, "CorrectAnswer"]
OPTIONS = [f"Answer{letter}Text" for letter in LETTERS]
DISTRACTORS = [f"WrongAnswer{number}Text" for number in range(1, len(LETTERS))]
LABELS_BY_LETTER = [f"Misconception{letter}Id" for letter in LETTERS]
LABELS_BY_NUMBER = [f"Misconception{number}Id" for number in range(len(LETTERS) + 1)]
LONG = ["WrongAnswerText", "Option", "MisconceptionId"]
RATIONALES = ["Rationale", "Summary"]

CONTEXT = {
    "Passage": ("stimulus scenario", "context", "body"),
    "SubjectName": ("topic topicname", "subject", "category", "strand"),
    "ConstructName": ("construct", "skill", "learningobjective objective"),
}
_WRONG = ("distractor", "wronganswer", "incorrectanswer", "wrong", "incorrect")
_WORDS = (
    "option",
    "choice",
    "answer",
    "opt",
    "op",
    "ans",
    "response",
    "alternative",
    "answerchoice",
)


def _aliases(found: set[str], spellings: set[str]) -> Aliases:
    kaggle = {"QuestionId", "CorrectAnswer", *OPTIONS[:2]}
    if "QuestionText" in found and (kaggle <= found or {"CorrectAnswerText", LONG[0]} <= found):
        return CONTEXT
    first = 0 if any(f"{word}0" in spellings for word in _WORDS) else 1
    options = {}
    for at, letter in enumerate(LETTERS.lower()):
        names = [
            f"{word}{mark}{end}"
            for word in _WORDS
            for mark in (letter, at + first)
            for end in ("", "text")
        ]
        bare = {*LETTERS.lower()[: max(at + 1, 2)]} <= spellings  # A lone I or E is something else.
        options[OPTIONS[at]] = (" ".join(names), letter * bare)
    return {
        "QuestionId": ("itemid qid", "id", "uid itemcode"),
        "QuestionText": (
            "stem question questiontext questionstem itemstem itemtext prompt problem",
            "text body",
        ),
        **CONTEXT,
        "CorrectAnswer": (
            "key answerkey answer ans correct correctanswer rightanswer correctoption "
            "correctchoice correctletter correctresponse answerindex correctindex "
            "correctanswerindex",
        ),
        **options,
        "Options": ("choices answers answeroptions answerchoices alternatives",),
        "WrongAnswers": ("distractors incorrectanswers",),
        **{
            column: (
                " ".join(
                    f"{word}{mark}" for word in _WRONG for mark in (at + 1, LETTERS[at].lower())
                ),
            )
            for at, column in enumerate(DISTRACTORS)
        },
        "WrongAnswerText": (" ".join(_WRONG) + " studentanswer pupilanswer studentresponse",),
        "MisconceptionId": ("misconception misconceptionname", "label"),
        **{
            column: (column.lower().removesuffix("id"),)
            for column in LABELS_BY_LETTER + LABELS_BY_NUMBER
        },
    }


QUESTIONS = Layout(
    ["QuestionText"],
    [
        *COMMON, *KEYS, *OPTIONS, "Options", *DISTRACTORS, "WrongAnswers", *LONG, *RATIONALES,
        *LABELS_BY_LETTER, *LABELS_BY_NUMBER,
    ],
    _aliases,
)  # fmt: skip
