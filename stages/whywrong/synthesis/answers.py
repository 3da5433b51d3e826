"""Whether a synthetic wrong answer is only the correct one in another form."""

import re

from whywrong.data.notes import is_the_correct_one
from whywrong.data.text import plain

_TO_LATEX = {
    r"(\d) (\d+)/(\d+)": r"\1\\frac{\2}{\3}",
    r"√\(([^()]*)\)|√([\d.]+|[a-z])": r"\\sqrt{\1\2}",
    r"\^\(([^()]*)\)|\^(-?[\d.]+)": r"^{\1\2}",
    "×": r"\\times ", "÷": r"\\div ", "≤": r"\\le ", "≥": r"\\ge ", r"\bpi\b": r"\\pi ",
}  # fmt: skip
_UNIT = re.compile(r"^[£$€]|°[CF]?$|(?<=[\d)]) ([A-Za-z][A-Za-z /]*(?:\^\d)?)$")
_FORM_MATTERS = re.compile(
    r"simpl|lowest|\bform\b|\b(write|written|express|give)\b.*\b(as|in|using|to)\b|convert|"
    r"equivalent|factori[sz]|expand|fully|rationali[sz]|mixed number|improper|\bround|"
    r"decimal place|significant|notation|convention|\border|\bwhich\b|cancel|collect|\bzero",
    re.IGNORECASE,
)


def equal_answers(first: str, second: str, task: str = "") -> bool:
    r"""`task` is the question and its misconception, which may make the form the point.

    In doubt the answers differ, since the judge still sees the row.

    >>> equal_answers(r"\( \frac{1}{2} \)", "2/4"), equal_answers("1/2", "2/4", "Simplify 4/8")
    (True, False)
    """
    if is_the_correct_one({"correct": first, "wrong": second}):
        return True
    (left, left_unit), (right, right_unit) = _value_and_unit(first), _value_and_unit(second)
    units_matter = (left_unit and right_unit) or re.search(r"\bunit", task, re.IGNORECASE)
    if (left_unit != right_unit and units_matter) or _FORM_MATTERS.search(task):
        return False
    # math-verify reads a list as a set, a ratio as a fraction, and a word as a product of letters.
    if re.search(r"[,;:]|[A-Za-z]{3}|[A-Z]{2}|\bor\b", re.sub(r"\\[a-z]+", "", f"{left} {right}")):
        return False
    from math_verify import LatexExtractionConfig, parse, verify  # Takes a second to import.

    one, other = (
        parse(f"${value}$", [LatexExtractionConfig()], fallback_mode="no_fallback")
        for value in (left, right)
    )
    return bool(verify(one, other, float_rounding=12) and verify(other, one, float_rounding=12))


def _value_and_unit(answer: str) -> tuple[str, str]:
    value, unit = re.sub(r"(?<=\d),(?=\d{3}\b)", "", plain(answer)).rstrip("."), ""
    value = re.sub(r"^(?:[^,;]*=)?[^A-Za-z=,<>]+=\s*", "", value)  # Working: 4 × 36 = 144 is 144.
    found = _UNIT.search(value)
    if found and not re.fullmatch(r"[abcnxyz](\^\d)?|pi", found[1] or ""):
        value = value[: found.start()] + value[found.end() :]
        unit = found[0].strip().lower().removesuffix("s")
    value = re.sub(r"([\d.]+) ?%", r"(\1/100)", value)  # math-verify takes 9% and 9 as equal.
    for pattern, latex in _TO_LATEX.items():
        value = re.sub(pattern, latex, value)
    return value, unit
