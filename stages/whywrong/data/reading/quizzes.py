"""What the quiz formats share: their multiple-choice items become the rows of Kaggle's layout."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from whywrong.errors import InputError

LETTERS = ascii_uppercase[:10]
"""A question has at most this many options."""

log = logging.getLogger(__name__)


class Item(NamedTuple):
    question: str
    options: list[str]
    right: list[int]
    """The positions of the options that earn marks as the answer."""
    id: str = ""
    title: str = ""
    category: str = ""


def item_grid(path: Path, items: Iterable[Item | None]) -> Iterator[tuple[int, list[str]]]:
    """None stands for an item of another type. A row's number counts those too."""
    usable, skipped = {}, Counter[str]()
    for number, item in enumerate(items, 1):
        if item is None or len(item.options) < 2:
            skipped["of another type"] += 1
        elif len(item.right) != 1:
            skipped["with several right answers" if item.right else "with no right answer"] += 1
        elif len(item.options) > len(LETTERS):
            skipped[f"with more than {len(LETTERS)} options"] += 1
        else:
            usable[number] = item
    counts = ", ".join(f"{count} {reason}" for reason, count in skipped.items())
    report = f"skipped {skipped.total()} of {skipped.total() + len(usable)} items: {counts}"
    if not usable:
        found = f"; {report}" if skipped else ""
        raise InputError(f"{path}: it has no multiple-choice item with one right answer{found}")
    if skipped:
        log.warning(f"{path}: {report}")

    own_ids = len({item.id for item in usable.values()} - {""}) == len(usable)
    titled = any(item.title for item in usable.values())
    header = ["QuestionId", "SubjectName", "QuestionText", "CorrectAnswerLetter"]
    yield 0, header + ["Title"] * titled + [f"Answer{letter}Text" for letter in LETTERS]
    for number, item in usable.items():
        key, right = item.id if own_ids else f"item{number}", LETTERS[item.right[0]]
        cells = [key, _subject(item.category), item.question, right]
        yield number, cells + [item.title] * titled + item.options


def earning(marks: list[float], several: bool) -> list[int]:
    """Where only one may be ticked, an option with part of the marks is still a wrong answer."""
    least = 0 if several else max(marks, default=0)
    return [at for at, mark in enumerate(marks) if mark > 0 and mark >= least]


def _subject(category: str) -> str:
    """The last part of a path of Moodle's categories, unless Moodle named it itself."""
    name = category.replace("//", "\0").rpartition("/")[2].replace("\0", "/").strip()
    return "" if name == "top" or name.startswith(("$", "Default for")) else name
