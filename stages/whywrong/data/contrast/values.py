"""How one number relates to another, and which operation on a question's numbers yields it."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from whywrong.data.contrast.columns import column_faults
from whywrong.data.contrast.numbers import Number, numbers
from whywrong.data.contrast.order import misordered

_MOST_OPERANDS = 6
"""Among more numbers than this, some pair yields almost any answer by chance."""
_RATIOS = {
    Fraction(-1): "opposite sign",
    Fraction(2): "double",
    Fraction(1, 2): "half",
    Fraction(60): "sixty times",
    Fraction(1, 60): "a sixtieth",
    Fraction(10): "ten times too big",
    Fraction(100): "hundred times too big",
    Fraction(1000): "thousand times too big",
    Fraction(1, 10): "ten times too small",
    Fraction(1, 100): "hundred times too small",
    Fraction(1, 1000): "thousand times too small",
    **{Fraction(10) ** n: "powers of ten too big" for n in range(4, 10)},
    **{Fraction(10) ** -n: "powers of ten too small" for n in range(4, 10)},
}
_WHOLES = (1, 90, 100, 180, 360)
_COLUMNS = {Fraction(10) ** n for n in range(-6, 9)}
_BASIC = ("adds", "subtracts", "multiplies", "divides", "squares", "square roots", "cubes")
_ROUNDING = re.compile(
    r"round(?:ed|ing|s)?\b|nearest|significant|decimal place|estimat", re.IGNORECASE
)


def compare_values(question: str, right: Number | None, given: Number) -> list[str]:
    """For a wrong answer that is one number. The right one may be something else."""
    stated = numbers(question)
    if right is None:
        return _terms(stated, None, given) + operations(stated, None, given.value, given)
    r, g = right.value, given.value
    if r != g and (method := misordered(question, r, g) or column_faults(stated, r, g)):
        return method
    rounded = _rounding(right, given) if _ROUNDING.search(question) else ""
    size = "larger" if abs(g) > abs(r) else "smaller"
    phrases = [rounded or relation(right, given) or _through(stated, r, g) or size]
    if r * g < 0 and r != -g:
        phrases += ["negative" if g < 0 else "positive"]
    if right.form != given.form and (right.bottom or given.bottom):
        phrases += [f"{given.form} instead of {right.form}"]
    if r == g or rounded:
        return phrases
    return phrases + _terms(stated, right, given) + operations(stated, r, g, given)


def relation(right: Number, given: Number) -> str:
    """
    >>> [relation(*numbers(pair)) for pair in ("3/4 or 4/3", "0.5 or 50", "47 or 74", "7 or 12")]
    ['reciprocal', 'hundred times too big', 'digits reordered', '']
    """
    r, g = right.value, given.value
    if r == g:
        return "equal but not simplified" if given.bottom and given.top > right.top else "equal"
    if r and g / r in _RATIOS:
        return _RATIOS[g / r]
    if abs(r * g) == 1:
        return "reciprocal" if r * g > 0 else "negative reciprocal"
    if abs(g - r) == 1:
        return "one more" if g > r else "one less"
    if g == r * r or r == g * g:
        return "its square" if g == r * r else "its square root"
    if r + g in _WHOLES:
        return f"complement to {r + g}"
    return "" if right.bottom or given.bottom else _digits(right, given)


def operations(
    stated: list[Number], right: Fraction | None, given: Fraction, written: Number | None = None
) -> list[str]:
    """What the pupil did with the question's numbers, and what they should have done."""
    done = _operation(stated, given, written) or _operation(stated, -given, None)
    due = "" if right is None else _operation(stated, right, None)
    if done and due in _BASIC and done != due:
        return [f"{done} instead of {due}"]
    return [done] if done else []


def _digits(right: Number, given: Number) -> str:
    r, g = abs(right.value), abs(given.value)
    ours, theirs = (number.digits.replace(".", "").lstrip("0") for number in (right, given))
    if len(ours) > 1 and sorted(ours) == sorted(theirs):
        return "digits reordered"
    if ours.replace("0", "") == theirs.replace("0", ""):
        return "extra zero" if len(theirs) > len(ours) else "missing zero"
    if len(ours) > 1 and abs(g - r) in _COLUMNS:
        return "one digit one more" if g > r else "one digit one less"
    if len(ours) > 1 and theirs.startswith(ours):
        return "extra digit"
    if len(theirs) > 1 and ours.startswith(theirs):
        return "missing digit"
    return ""


def _rounding(right: Number, given: Number) -> str:
    gap, due, unit = abs(given.value) - abs(right.value), _last_place(right), _last_place(given)
    way = "up" if gap > 0 else "down"
    if abs(gap) == min(due, unit):
        return f"rounds {way}"
    if unit != due and abs(gap) < max(due, unit):
        return f"rounds too {'much' if unit > due else 'little'}, {way}"
    return ""


def _last_place(number: Number) -> Fraction:
    zeros = len(number.digits) - len(number.digits.rstrip("0"))
    return Fraction(10) ** (-number.places or zeros)


def _through(stated: list[Number], r: Fraction, g: Fraction) -> str:
    """A step with one of the question's numbers that was left out, or taken once too often."""
    sizes = {abs(number.value) for number in stated[:_MOST_OPERANDS]} - {0, 1}
    if r and g and (g / r in sizes or r / g in sizes):
        return "not divided" if g / r in sizes else "not multiplied"
    if abs(g - r) in sizes:
        return "one part too many" if g > r else "one part missing"
    if abs(g - r) / 2 in sizes:
        return (
            "a part added instead of subtracted" if g > r else "a part subtracted instead of added"
        )
    return ""


def _terms(stated: list[Number], right: Number | None, given: Number) -> list[str]:
    """A fraction's numerator and denominator, each beside those of the question's fractions."""
    fractions = [number for number in stated if number.bottom]
    phrases: list[str] = []
    if not given.bottom:
        return phrases
    for name, term in (("numerator", "top"), ("denominator", "bottom"), ("whole", "whole")):
        value = getattr(given, term)
        if value is None:
            continue
        if right and value == getattr(right, term):
            phrases.append(f"right {name}")
            continue
        own = [Number(v, v) for number in fractions if (v := getattr(number, term))]
        done = _operation(own, value, None) or _operation(_apart(stated), value, None)
        phrases += [f"{name} {done}"] * bool(done)
    return phrases


def _apart(stated: list[Number]) -> list[Number]:
    terms = (term for number in stated for term in (number.whole, number.top, number.bottom))
    return [Number(term, term) for term in terms if term]


def _operation(stated: list[Number], value: Fraction, written: Number | None) -> str:
    # An answer that was rounded to two places or more counts as the value it was rounded from.
    slack = Fraction(1, 2 * 10**written.places) if written and written.places > 1 else 0
    choices = [stated, _apart(stated)] if any(n.bottom for n in stated) else [stated]
    for listed in choices:
        for name, result in _results([number.value for number in listed]):
            if result == value or (abs(result - value) <= slack and result.denominator % 3 == 0):
                return name
    digits = written.digits.replace(".", "").lstrip("0") if written and not written.bottom else ""
    parts = [str(term.value) for term in _apart(stated)[:_MOST_OPERANDS]]
    if any(digits in (a + b, b + a) for a, b in combinations(parts, 2)):
        return "joins the digits"
    return "reuses the digits" if digits in parts else ""


def _results(values: list[Fraction]) -> Iterator[tuple[str, Fraction]]:
    """The simplest first."""
    yield from (("copies", value) for value in values)
    if len(values) > 2:
        yield "adds all", sum(values, Fraction(0))
    values = list(dict.fromkeys(values)) if len(values) > 4 else values
    if len(values) > _MOST_OPERANDS:
        return
    pairs = list(combinations(values, 2))
    yield from (("adds", a + b) for a, b in pairs)
    yield from (("multiplies", a * b) for a, b in pairs)
    yield from (("subtracts", a - b) for a, b in pairs)
    yield from (("divides", a / b) for a, b in pairs if b)
    yield from (("subtracts in reverse", b - a) for a, b in pairs)
    yield from (("divides in reverse", b / a) for a, b in pairs if a)
    for a in values:
        yield "squares", a * a
        yield "doubles", 2 * a
        yield "halves", a / 2
        yield "cubes", a**3
        yield "square roots", Fraction(math.isqrt(int(abs(a)))) if _is_square(a) else a
    yield from ((f"subtracts from {n}", n - a) for a in values for n in _WHOLES if 0 < a < n)
    if len(values) > 2:
        yield "multiplies all", Fraction(math.prod(values))
        yield "averages", sum(values, Fraction(0)) / len(values)
    if len(values) < 5:
        for a, b in pairs:
            yield "adds and doubles", 2 * (a + b)
            yield "adds and halves", (a + b) / 2
            yield "multiplies and halves", a * b / 2
            yield from ((f"subtracts both from {n}", n - a - b) for n in (180, 360))


def _is_square(value: Fraction) -> bool:
    return value > 0 and math.isqrt(int(value)) ** 2 == value
