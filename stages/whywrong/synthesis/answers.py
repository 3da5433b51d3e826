"""Whether two answers are the same mathematically."""

import re

from whywrong.data.text import plain
from whywrong.data.wording import wording

_TO_LATEX = {
    r"(\d) (\d+)/(\d+)": r"\1\\frac{\2}{\3}",
    r"√\(([^()]*)\)|√([\d.]+|[a-z])": r"\\sqrt{\1\2}",
    r"\^\(([^()]*)\)|\^(-?[\d.]+)": r"^{\1\2}",
    r"(?<=\d),(?=\d{3}\b)": "",
    "×": r"\\times ", "÷": r"\\div ", "−": "-", "²": "^2", "³": "^3", "≤": r"\\le ", "≥": r"\\ge ",
    r"π|\bpi\b": r"\\pi ", "[£$€°]": "",
}  # fmt: skip
_UNIT = re.compile(r"(?<=[\d)]) ([A-Za-z][A-Za-z /]*(?:\^\d|[²³])?)$")


def equal_answers(first: str, second: str) -> bool:
    """The same value in any form, unless the units differ.

    >>> equal_answers(r"\\( \\frac{1}{2} \\)", "0.5"), equal_answers("3 cm", "3 m")
    (True, False)
    """
    if wording(first) == wording(second):
        return True
    (left, left_unit), (right, right_unit) = _value_and_unit(first), _value_and_unit(second)
    if left_unit and right_unit and left_unit != right_unit:
        return False
    if re.search(r"[A-Za-z]{4}|[A-Z]{2}", re.sub(r"\\[a-z]+", "", f"{left} {right}")):
        return False  # Read as algebra, a word or the angle ABC would equal its anagrams.
    from math_verify import LatexExtractionConfig, parse, verify  # Takes a second to import.

    one, other = (
        parse(f"${value}$", [LatexExtractionConfig()], fallback_mode="no_fallback")
        for value in (left, right)
    )
    return bool(verify(one, other, float_rounding=12) and verify(other, one, float_rounding=12))


def _value_and_unit(answer: str) -> tuple[str, str]:
    value, unit = plain(answer).rstrip("."), ""
    value = re.sub(r"^(?:.*=)?[^A-Za-z=,<>]+=\s*", "", value)  # Working: 4 × 36 = 144 is 144.
    if (found := _UNIT.search(value)) and not re.fullmatch(r"[abcnxyz](\^\d)?|pi", found[1]):
        value, unit = value[: found.start()], found[1].lower().removesuffix("s")
    value = re.sub(r"([\d.]+) ?%", r"(\1/100)", value)  # math-verify takes 9% and 9 as equal.
    for pattern, latex in _TO_LATEX.items():
        value = re.sub(pattern, latex, value)
    return value, unit
