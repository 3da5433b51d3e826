"""Work out a question's calculation with the wrong order of operations."""

import operator
import re
from collections.abc import Mapping
from fractions import Fraction

_CALCULATION = re.compile(r"[\d(][\d.+\-×÷*^() ]{4,60}")
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\s.]")
_RIGHT: dict[str, float] = {"+": 1, "-": 1, "×": 2, "÷": 2, "^": 3}
_WRONG: dict[str, dict[str, float]] = {
    "works left to right": {"+": 1, "-": 1, "×": 1, "÷": 1, "^": 3},
    "adds before subtracting": _RIGHT | {"-": 0},
    "multiplies before dividing": _RIGHT | {"÷": 1.5},
    "adds before multiplying": _RIGHT | {"+": 2.5, "-": 2.5},
    "takes the power last": _RIGHT | {"^": 1.5},
    "works left to right, powers too": dict.fromkeys(_RIGHT, 1),
}
_APPLY = {"+": operator.add, "-": operator.sub, "×": operator.mul, "÷": operator.truediv}


def misordered(question: str, right: Fraction, given: Fraction) -> list[str]:
    """
    >>> misordered("What is 2+3 × 4 ?", Fraction(14), Fraction(20))
    ['works left to right']
    """
    for calculation in _CALCULATION.findall(question.replace("²", "^2").replace("³", "^3"))[:4]:
        tokens = _TOKEN.findall(calculation.replace("*", "×"))
        if _value(tokens, _RIGHT) == right != given:
            bare = [token for token in tokens if token not in "()"]
            trials = [("ignores brackets", bare, _RIGHT)]
            trials += [(name, tokens, ranks) for name, ranks in _WRONG.items()]
            trials += [
                ("works left to right, ignores brackets", bare, _WRONG["works left to right"])
            ]
            return [name for name, read, ranks in trials if _value(read, ranks) == given][:1]
    return []


def _value(tokens: list[str], ranks: Mapping[str, float]) -> Fraction | None:
    """By precedence climbing. None if the tokens are no calculation."""
    rest = tokens[::-1]

    def term() -> Fraction:
        token = rest.pop()
        if token == "(":
            inner = climb(-1)
            rest.pop()
            return inner
        return -term() if token == "-" else Fraction(token)

    def climb(above: float) -> Fraction:
        value = term()
        while rest and ranks.get(rest[-1], -1) > above:
            sign = rest.pop()
            other = climb(ranks[sign])
            value = _power(value, other) if sign == "^" else _APPLY[sign](value, other)
        return value

    try:
        value = climb(-1)
    except (IndexError, ValueError, ZeroDivisionError):
        return None
    return None if rest else value


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if (
        exponent.denominator > 1
        or abs(exponent) > 9
        or max(base.numerator, base.denominator, key=abs).bit_length() > 64
    ):
        raise ValueError("too large to be a pupil's calculation")
    return base ** int(exponent)
