"""A question's options, from one cell that lists them, and which of them its key names."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from whywrong.data.reading.columns import spelling
from whywrong.data.reading.grids import cell_text
from whywrong.data.reading.quizzes import LETTERS
from whywrong.data.reading.tables import Record, clean, shown
from whywrong.data.wording import wording

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_LETTER_KEY = re.compile(
    r"(?:(?:option|choice|answer)[\s_:]*)?[(\[]?\s*([a-j])\s*(?:[)\].:]\s*(.*))?", re.I | re.DOTALL
)
_NUMBER_KEY = re.compile(
    r"(?:(?:option|choice|answer)[\s_:]*)?[(\[]?(\d{1,2})(?:[.,]0|[)\].])?", re.I
)


def split_list(record: Record, cell: str) -> tuple[list[str], list[int]]:
    """The items as shown, and the positions of any that the list itself marks as right."""
    cell = clean(cell)
    try:
        items, right = _structured(json.loads(cell, parse_float=str))
    except (ValueError, RecursionError):
        items, right = _quoted(cell) or _separated(record, shown(cell)), []
    return list(map(shown, items)), right


def without_labels(options: list[str]) -> tuple[list[str], bool]:
    """Take off A), (b) or 1. if all have one in order. Also says whether they were numbers."""
    for labels in (LETTERS, [str(number) for number in range(1, 11)]):
        found = [
            re.fullmatch(_label(label) + r"\s*(\S.*)", text, re.I | re.DOTALL)
            for label, text in zip(labels, options, strict=False)
            if text
        ]
        if len(found) > 1 and all(found) and len(options) <= len(labels):
            texts = (match[1] for match in found if match)
            return [text and next(texts) for text in options], labels is not LETTERS
    return options, False


def _label(label: str) -> str:
    """1.5 and 1:2 are answers, so a dot or a colon after a number needs a space."""
    return rf"(?:\({label}\)|\[{label}\]|{label} ?\)|{label}[.:]\s{'' if label.isdigit() else '?'})"


def _structured(value: Any) -> tuple[list[str], list[int]]:
    if isinstance(value, dict):
        value = value["text"] if isinstance(value.get("text"), list) else list(value.values())
    if not isinstance(value, list):
        raise ValueError
    items, right = [], []
    for at, item in enumerate(value):
        if isinstance(item, dict):
            fields = {spelling(key): field for key, field in item.items()}
            if any(fields.get(key) in (True, "true") for key in ("correct", "iscorrect")):
                right.append(at)
            names = ("text", "answer", "option", "choice", "value", "content", "label")
            item = next((fields[name] for name in names if name in fields), item)
        items.append(cell_text(item))
    return items, right


def _quoted(cell: str) -> list[str] | None:
    """A list as Python or numpy prints it."""
    if not re.fullmatch(r"\[[\s,]*\]", _QUOTED.sub("", cell)):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # Of LaTeX's \( as an escape.
            return [ast.literal_eval(text) for text in _QUOTED.findall(cell)]
    except (ValueError, SyntaxError):
        return None


def _separated(record: Record, cell: str) -> list[str]:
    if re.match(_label("A"), cell, re.I):
        cuts = [0]
        for letter in LETTERS[1:]:
            label = re.compile(rf"(?<![^\s,;|])(?:{_label(letter)})", re.I)
            if not (found := label.search(cell, cuts[-1] + 2)):
                break
            cuts.append(found.start())
        if len(cuts) > 1:
            spans = zip(cuts, [*cuts[1:], None], strict=True)
            return [re.sub(r"[,;]$|\s\|$", "", cell[a:b].rstrip()) for a, b in spans]
    if re.fullmatch(r"\[[^\[\]]*\]", cell):
        cell = cell[1:-1]
    modulus = re.search(r"(^|[\s,(=+-])\|[^|\s][^|]{0,80}\|", cell)
    for separator in ("\n", " | ", ";", *"|" * (not modulus)):
        if separator in cell:
            return cell.split(separator)
    outside = r"(?![^()\[\]{}]{0,200}[)\]}])"  # A comma in brackets belongs to a pair or a set.
    if len(spaced := re.split(rf",\s+{outside}", cell)) > 1:
        return spaced
    if re.search(r"\d,\d{3}(?!\d)", cell):
        raise record.error(
            f"the commas in {cell[:60]!r} may separate options or thousands; put | between options"
        )
    return re.split(f",{outside}", cell)


Reading = Callable[[str, Sequence[str]], int | None]
"""From a key and the options, the position of the right one."""


def _by_letter(key: str, options: Sequence[str]) -> int | None:
    if not (found := _LETTER_KEY.fullmatch(key)):
        return None
    at = _filled(LETTERS.index(found[1].upper()[0]) if found[1].isascii() else -1, options)
    return None if at is None or (found[2] and wording(found[2]) != wording(options[at])) else at


def _by_text(key: str, options: Sequence[str]) -> int | None:
    if key in options:
        return options.index(key) if key else None
    alike = [at for at, text in enumerate(options) if text and wording(text) == wording(key)]
    return alike[0] if len(alike) == 1 else None


def _by_number(first: int) -> Reading:
    def read(key: str, options: Sequence[str]) -> int | None:
        found = _NUMBER_KEY.fullmatch(key)
        return _filled(int(found[1]) - first, options) if found else None

    return read


def _filled(at: int, options: Sequence[str]) -> int | None:
    return at if 0 <= at < len(options) and options[at] else None


READINGS: dict[str, Reading] = {
    "CorrectAnswerLetter": _by_letter,
    "CorrectAnswerText": _by_text,
    "CorrectAnswerFrom1": _by_number(1),
    "CorrectAnswerFrom0": _by_number(0),
}
"""By the column that says how its keys are meant."""
MEANINGS = dict(
    zip(
        READINGS, ("a letter", "the answer itself", "a count from 1", "a count from 0"), strict=True
    )
)


def plausible_readings(
    keys: Sequence[tuple[str, Sequence[str]]], names: Sequence[str]
) -> list[str]:
    """Those that fit the most rows, less any that gives the same answers as an earlier one.

    Letters may be mixed with answers. Keys that are nearly all answers may be answers with a slip
    in them, however well they count.
    """
    found = {name: [READINGS[name](*pair) for pair in keys] for name in names}
    fits = {name: sum(at is not None for at in places) for name, places in found.items()}
    best = [name for name in names if fits[name] == max(fits.values())]
    letter, text = "CorrectAnswerLetter", "CorrectAnswerText"
    either = sum(pair != (None, None) for pair in zip(found[letter], found[text], strict=True))
    if either > max(fits.values()):
        return [letter]
    if letter not in best and fits[text] >= 0.8 * len(keys):
        best = list(dict.fromkeys([*best, text]))
    return list({tuple(found[name]): name for name in reversed(best)}.values())[::-1]
