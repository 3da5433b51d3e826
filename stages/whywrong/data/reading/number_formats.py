"""A workbook's number or date as its cell displays it: 50%, 0.50 and 4/8 are different answers."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|E[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]{1,2})(-?\d+(?:\.\d+)?)\]")
_PLACES = ("0", "#", "?")
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)  # A spreadsheet rounds halves away from zero.


def displayed_number(value: float, code: str) -> str:
    """
    >>> [displayed_number(*cell) for cell in [(2.5, "0"), (0.5, "?/8"), (3.5, '"£"0.00')]]
    ['3', '4/8', '£3.50']
    """
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not number.is_finite():
        return str(value)
    tokens, signed = _section(number, code)
    size, shape = abs(number), "".join(token if len(token) == 1 else "'" for token in tokens)
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        general = ("general", "@")
        text = "".join(_general(size) if t.lower() in general else _literal(t) for t in tokens)
    elif fraction := re.search(r"(?:([#0?,]+)[^#0?/]+)?[#0?]+'* ?/'* ?(\?+|#+|0+|[1-9]\d*)", shape):
        middle = _fraction(size, fraction[1] is not None, fraction[2])
        text = _literals(tokens[: fraction.start()]) + middle + _literals(tokens[fraction.end() :])
    else:
        text = _decimal(size.scaleb(2 * tokens.count("%")), tokens)
    shows_something = not places or re.search(r"[1-9]", text)
    return "-" * bool(signed and number < 0 and shows_something and text) + text.strip()


def displayed_moment(value: date | time | timedelta, code: str) -> str:
    """
    >>> displayed_moment(time(9, 5), "h:mm AM/PM"), displayed_moment(date(2026, 2, 1), "d-mmm")
    ('9:05 AM', '1-Feb')
    """
    start = datetime(1900, 1, 1)
    if isinstance(value, timedelta):
        moment, hours = start + value % timedelta(days=1), value // timedelta(hours=1)
    else:
        day, clock = (start, value) if isinstance(value, time) else (value, time())
        moment = value if isinstance(value, datetime) else datetime.combine(day, clock)
        hours = moment.hour
    tokens = re.findall(r'(?is)"[^"]*"|\\.|\[[^\]]*\]|am/pm|y+|m+|d+|h+|s+|.', code.split(";")[0])
    fields = [token.lower().strip("[]") for token in tokens]
    twelve = "am/pm" in fields
    words = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "dddd": "%A", "ddd": "%a"}
    numbers = {"d": moment.day, "h": (hours - 1) % 12 + 1 if twelve else hours, "s": moment.second}
    text = ""
    for at, field in enumerate(fields):
        if field in words:
            text += moment.strftime(words[field])
        elif field == "am/pm":
            text += "AM" if moment.hour < 12 else "PM"
        elif re.fullmatch(r"([mdhs])\1?", field):
            nearby = "".join(fields[max(at - 2, 0) : at]) + "|" + "".join(fields[at + 1 : at + 3])
            minutes = re.search(r"h.*\||\|.*s", nearby)  # Anywhere else, m is the month.
            number = numbers.get(field[0], moment.minute if minutes else moment.month)
            text += str(number).zfill(len(field))
        else:
            text += _literal(tokens[at])
    return text.strip()


def _section(number: Decimal, code: str) -> tuple[list[str], bool]:
    """The part of the code for this number, and whether a minus sign is still to be added."""
    sections = _sections(code)
    stated = [next(filter(None, map(_CONDITION.fullmatch, tokens)), None) for tokens in sections]
    usual = {1: [""], 2: ["[>=0]", "[<0]"], 3: ["[>0]", "[<0]", ""]}[len(sections)]
    tests = stated if any(stated) else list(map(_CONDITION.fullmatch, usual))
    for tokens, test in zip(sections, tests, strict=True):
        if not test or "<=>"[int(number.compare(Decimal(test[2]))) + 1] in test[1]:
            return tokens, not (test and test[1].startswith("<") and Decimal(test[2]) <= 0)
    return ["General"], True


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        sections.append([]) if token == ";" else sections[-1].append(token)
    return [tokens for tokens in sections[:3] if "@" not in tokens] or [["General"]]


def _general(size: Decimal) -> str:
    """A cell of the usual width shows eleven characters of a fraction. Whole numbers stay whole."""
    decimals = max(9 - max(size.adjusted(), 0), 0) if size.adjusted() > -5 else 30
    return f"{_rounded(size, decimals).normalize(_EXACT):f}"


def _rounded(size: Decimal, decimals: int) -> Decimal:
    return size.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)


def _decimal(size: Decimal, tokens: list[str]) -> str:
    marks = [at for at, token in enumerate(tokens) if token.upper() in ("E+", "E-")]
    if marks:
        digits, power = tokens[: marks[0]], tokens[marks[0] + 1 :]
        before = digits[: digits.index(".")] if "." in digits else digits
        step = max(sum(token in _PLACES for token in before), 1)
        exponent = size.adjusted() // step * step if size else 0
        decimals = sum(token in _PLACES for token in digits[len(before) :])
        exponent += step * (_rounded(size.scaleb(-exponent), decimals) >= 10**step)
        sign = "-" if exponent < 0 else tokens[marks[0]][1].strip("-")
        tail = _whole(str(abs(exponent)), power)
        return f"{_decimal(size.scaleb(-exponent), digits)}{tokens[marks[0]][0]}{sign}{tail}"
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    end = places[-1] + 1 if places else 0
    while tokens[end : end + 1] == [","]:  # Each comma after the digits divides by a thousand.
        size, tokens = size.scaleb(-3), tokens[:end] + tokens[end + 1 :]
    point = tokens.index(".") if "." in tokens else len(tokens)
    left, right = tokens[:point], tokens[point + 1 :]
    decimals = sum(token in _PLACES for token in right)
    whole, _, part = f"{_rounded(size, decimals):f}".partition(".")
    shown = iter(part.rstrip("0"))
    after = (next(shown, t.strip("#?")) if t in _PLACES else _literal(t) for t in right)
    return _whole(whole.lstrip("0"), left) + "." * (point < len(tokens)) + "".join(after)


def _whole(digits: str, tokens: list[str]) -> str:
    """Digits fill their places from the right, and the first place takes all that are left."""
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return _literals(tokens) + digits
    inner = tokens[places[0] : places[-1] + 1]
    digits = digits.zfill(len("".join(t for t in inner if t in _PLACES).lstrip("#?")))
    if "," in inner:
        text = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    else:
        text = ""
        for token in reversed(inner):
            piece, digits = (
                (digits[-1:], digits[:-1]) if token in _PLACES else (_literal(token), digits)
            )
            text = piece + text
        text = digits + text
    return _literals(tokens[: places[0]]) + text + _literals(tokens[places[-1] + 1 :])


def _fraction(size: Decimal, mixed: bool, below: str) -> str:
    if below[0] in _PLACES:
        top, bottom = Fraction(size).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        top, bottom = int(_rounded(size * int(below), 0)), int(below)
    whole, rest = divmod(top, bottom) if mixed else (0, top)
    return str(whole) if mixed and not rest else f"{whole or ''} {rest}/{bottom}".lstrip()


def _literals(tokens: list[str]) -> str:
    return "".join(map(_literal, tokens))


def _literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token.startswith("[$"):  # A currency, and then its locale.
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")
