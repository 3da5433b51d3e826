"""Work out a sum or difference of two numbers by the usual faulty column methods."""

from collections.abc import Iterator
from fractions import Fraction

from whywrong.data.contrast.numbers import Number


def column_faults(stated: list[Number], right: Fraction, given: Fraction) -> list[str]:
    """
    >>> from whywrong.data.contrast.numbers import numbers
    >>> column_faults(numbers("52 - 27"), Fraction(25), Fraction(35))
    ['subtracts the smaller digit from the larger']
    """
    if len(stated) < 2 or any(number.bottom for number in stated[:2]):
        return []
    first, second = stated[:2]
    for sign in (1, -1):
        if first.top + sign * second.top == right:
            return [name for name, result in _faults(first, second, sign) if result == abs(given)][
                :1
            ]
    return []


def _faults(first: Number, second: Number, sign: int) -> Iterator[tuple[str, Fraction]]:
    scale = 10 ** max(first.places, second.places)
    if first.places != second.places:
        a, b = (int(number.digits.replace(".", "")) for number in (first, second))
        yield "digits not lined up", Fraction(abs(a + sign * b), scale)
        (m, x), (n, y) = (number.digits.partition(".")[::2] for number in (first, second))
        tail = Fraction(abs(int(x or 0) + sign * int(y or 0)), scale)
        yield "digits not lined up", abs(int(m) + sign * int(n)) + tail
    m, n = (str(int(number.top * scale)) for number in (first, second))
    columns = [(int(x), int(y)) for x, y in zip(m.zfill(len(n)), n.zfill(len(m)), strict=True)]
    methods = {
        1: {
            "does not carry": [(x + y) % 10 for x, y in columns],
            "writes both digits in a column": [x + y for x, y in columns],
        },
        -1: {
            "subtracts the smaller digit from the larger": [abs(x - y) for x, y in columns],
            "borrows without reducing": [(x - y) % 10 for x, y in columns],
        },
    }
    for name, digits in methods[sign].items():
        if len(columns) > 1:
            yield name, Fraction(int("".join(map(str, digits))), scale)
