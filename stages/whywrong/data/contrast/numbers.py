"""Find the numbers in plain text, each with its exact value and the form it was written in."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

UNSIGNED = r"\d{1,3}(?:,\d{3}){1,4}(?!\d)(?:\.\d{1,15})?|\d{1,15}(?:\.\d{1,15})?"
_SIGN = r"(?:(?<![\w)\]%°])-\s?)?"  # A minus after a term is a subtraction.
_NUMBER = re.compile(
    rf"({_SIGN})(?:(\d{{1,15}}) (?=\d+/\d))?({UNSIGNED})(?:/(\d{{1,15}})(?!\.\d))?"
)
_BESIDE_A_NUMBER = re.compile(r"(?:[^\W\d]+\s?=)?\s?[£$€]?|[^\W\d]+")
_UNIT = re.compile(r"(?:[%°p]|[^\d+\-×÷=<>≤≥^√()]{3,}|\s?[cmk]?[mgl](?:\^[23]|[²³])?)?\.?")
_SMALL = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


@dataclass(frozen=True)
class Number:
    value: Fraction
    top: Fraction
    """As written, without a sign or a whole part: the numerator, or else the number."""
    bottom: Fraction | None = None
    whole: Fraction | None = None
    digits: str = ""
    """Those of `top`, with its decimal point."""

    @classmethod
    def of(cls, sign: str, whole: str | None, top: str, bottom: str | None) -> Self:
        digits = top.replace(",", "")
        below = Fraction(bottom or 0) or None
        value = Fraction(whole or 0) + Fraction(digits) / (below or 1)
        before = Fraction(whole) if whole else None
        return cls(-value if sign else value, Fraction(digits), below, before, digits)

    @property
    def places(self) -> int:
        return len(self.digits.partition(".")[2])

    @property
    def form(self) -> str:
        if self.bottom:
            return "mixed number" if self.whole else "fraction"
        return "decimal" if self.places else "integer"


def numbers(text: str) -> list[Number]:
    """
    >>> [str(number.value) for number in numbers("-2 1/2 of 1,200 is 7-0.5")]
    ['-5/2', '1200', '7', '1/2']
    """
    text = re.sub(r"(?<=[cmk]m)\^[23]|(?<=\d m)\^[23]", "", text)  # A unit's power is no quantity.
    return [Number.of(*found.groups()) for found in _NUMBER.finditer(text)]


def sole_number(answer: str) -> Number | None:
    """The answer's value, if it is one number with at most a name before it and a unit after.

    >>> [bool(sole_number(text)) for text in ("x=-3", "12 cm^2", "£ 4.50", "3x", "2 and 3")]
    [True, True, True, False, False]
    """
    answer = answer.strip()
    if answer.casefold() in _SMALL:
        answer = str(_SMALL.index(answer.casefold()))
    found = _NUMBER.search(answer)
    if not found:
        return None
    before, after = answer[: found.start()].strip(), answer[found.end() :].strip()
    alone = _BESIDE_A_NUMBER.fullmatch(before) and _UNIT.fullmatch(after)
    return Number.of(*found.groups()) if alone else None
