"""What is wrong with a wrong answer itself, so that its ranking cannot be taken at face value."""

import re

from whywrong.data.schema import Row
from whywrong.data.text import IMAGE, NO_ALT_TEXT, plain
from whywrong.data.wording import wording

SAME = "The wrong answer is the same as the correct one."
NO_PICTURE = "An image has no alt text, so the model cannot see it."
SHORTENED = "An answer is too long, so the model saw only its start and its end."

_PIECE = re.compile(r"\w{1,8}|\S")
_LONGEST_ANSWER = 200
"""In pieces, which are roughly tokens. Two such answers and a question fit a small encoder."""


def is_the_correct_one(row: Row) -> bool:
    """Two images with the same alt text may differ, and so may the sides a and A."""
    correct, wrong = plain(row["correct"]), plain(row["wrong"])
    if NO_ALT_TEXT in wrong or IMAGE.search(row["wrong"]):
        return False
    has_words = re.search(r"[a-z]{3}|^no\b", wrong.lower())
    same_case = correct.replace(" ", "") == wrong.replace(" ", "")
    return wording(row["correct"]) == wording(row["wrong"]) and bool(has_words or same_case)


def is_too_long(answer: str) -> bool:
    text = plain(answer) if len(answer) > _LONGEST_ANSWER else ""
    return len(_PIECE.findall(text)) > _LONGEST_ANSWER


def without_its_middle(answer: str) -> str:
    pieces = list(_PIECE.finditer(answer))
    kept = min(_LONGEST_ANSWER, len(pieces)) // 4
    return f"{answer[: pieces[kept - 1].end()]} … {answer[pieces[-kept].start() :]}"


def notes(row: Row) -> list[str]:
    answers = row["correct"], row["wrong"]
    found = {
        SAME: is_the_correct_one(row),
        NO_PICTURE: any(NO_ALT_TEXT in plain(text) for text in (row["question"], *answers)),
        SHORTENED: any(map(is_too_long, answers)),
    }
    return [note for note, applies in found.items() if applies]
