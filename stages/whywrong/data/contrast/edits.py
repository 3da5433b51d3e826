"""The edits that turn the right answer's symbols and words into the wrong answer's."""

import re
from difflib import SequenceMatcher

from whywrong.data.contrast.numbers import UNSIGNED, Number, numbers
from whywrong.data.contrast.values import operations, relation

_TOKEN = re.compile(rf"{UNSIGNED}|[^\W\d²³]+|[^\s.\[\]]")
_NAMES = {
    "+": "plus", "-": "minus", "×": "times", "*": "times", "÷": "divide", "/": "over",
    "^": "power", "²": "squared", "³": "cubed", "√": "root", "(": "bracket", ")": "",
    "<": "less than", ">": "greater than", "≤": "less or equal", "≥": "greater or equal",
    "=": "equals", "%": "percent", ",": "", ":": "to",
}  # fmt: skip
_MOST_EDITS = 3
_MOST_WORDS = 5


def edits(question: str, correct: str, wrong: str, numbers_too: bool = True) -> list[str]:
    """None if the two have too little in common for edits to describe them.

    >>> edits("Simplify x^6 × x^2", "x^8", "x^12")
    ['power multiplies instead of adds']
    >>> edits("Where is P?", "(3,5)", "(5,3)")
    ['swaps the order']
    """
    right, given = (_TOKEN.findall(text.casefold()) for text in (correct, wrong))
    if right != given and sorted(right) == sorted(given):
        signs = [[token for token in side if token not in "+-"] for side in (right, given)]
        return ["swaps the signs" if signs[0] == signs[1] else "swaps the order"]
    if not numbers_too:  # The values are compared elsewhere, which leaves their units.
        right, given = (
            [t for t in side if t[0].isalpha() or t in "%²³"] for side in (right, given)
        )
    stated = numbers(question)
    phrases = []
    if (
        numbers_too
        and len(given) > 2
        and " ".join(given) in " ".join(_TOKEN.findall(question.casefold()))
    ):
        phrases.append("unchanged from the question")
    # Numbers are aligned by their place, whatever their values.
    shapes = [["0" if token[0].isdecimal() else token for token in side] for side in (right, given)]
    matcher = SequenceMatcher(None, shapes[0], shapes[1], autojunk=False)
    if matcher.ratio() < 0.3 and max(len(right), len(given)) > _MOST_WORDS // 2:
        return phrases
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal":
            phrases.append(_edit(_words(right[start:end]), _words(given[first:last])))
            continue
        for at, due in enumerate(right[start:end], first):
            if due != given[at]:
                change = _change(stated, *numbers(f"{due} and {given[at]}"))
                phrases.append(f"{_place(given, at)} {change}")
    return [*dict.fromkeys(filter(None, phrases))][:_MOST_EDITS]


def _words(tokens: list[str]) -> str:
    named = ("number" if token[0].isdecimal() else _NAMES.get(token, token) for token in tokens)
    return " ".join([*filter(None, named)][:_MOST_WORDS])


def _edit(due: str, given: str) -> str:
    if due and given:
        return f"{given} instead of {due}"
    return f"missing {due}" if due else f"extra {given}" if given else ""


def _change(stated: list[Number], right: Number, given: Number) -> str:
    sizes = [Number(abs(n.value), n.top, n.bottom, n.whole) for n in stated]
    done = operations(sizes, right.value, given.value)
    if done and "instead" in done[0]:
        return done[0]
    return (
        relation(right, given)
        or "".join(done)
        or ("larger" if given.value > right.value else "smaller")
    )


def _place(tokens: list[str], at: int) -> str:
    before, after = "".join(tokens[max(0, at - 2) : at]), "".join(tokens[at + 1 : at + 2])
    if before.endswith(("^", "^-", "^(")):
        return "power"
    if after == "/" or before.endswith(("/", "/(")):
        return "numerator" if after == "/" else "denominator"
    if after in (",", ":") or before.endswith((",", ",-", ":")):
        return "first" if after in (",", ":") else "second"
    return "coefficient" if after == "(" or (after.isalpha() and len(after) < 3) else "number"
