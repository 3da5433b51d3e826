"""Text clean-up: LaTeX to plain maths, and the example cases inside an explanation."""

import re

_SYMBOLS = {
    "times": "×", "cdot": "×", "div": "÷", "pm": "±", "leq": "≤", "le": "≤", "leqslant": "≤",
    "geq": "≥", "ge": "≥", "geqslant": "≥", "neq": "≠", "ne": "≠", "equiv": "≡", "approx": "≈",
    "ldots": "...", "dots": "...", "cdots": "...", "circ": "°", "degree": "°", "pounds": "£",
    "square": "?", "bigstar": "star", "dot": "recurring ", "overrightarrow": "vector ",
}  # fmt: skip
_STYLING = re.compile(
    r"\\(?:math(?:rm|bf|it)|boldsymbol|text(?:bf|it)?|operatorname|underline|left|right"
    r"|displaystyle|hline|q?quad|space|large|Large|huge)(?![A-Za-z])"
    r"|\\(?:text)?color\{\w*\}"
    r"|\\begin\{(?:array|tabular)\}\{[^{}]*\}|\\(?:begin|end)\{\w+\*?\}"
)
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_FRACTION = re.compile(r"\\[dt]?frac\s*" + _GROUP + r"\s*" + _GROUP)
_ROOT = re.compile(r"\\sqrt\s*(?:\[(\w+)\])?\s*" + _GROUP)
_POWER = re.compile(r"\^\s*" + _GROUP)
IMAGE = re.compile(r"!\[([^\[\]]*)\]\([^()]*\)")
_LIST_ITEM = re.compile(r"^[ \t]*(?:\d+[.)]|[-*•])[ \t]+(\S.*)$", re.MULTILINE)


def plain(text: str) -> str:
    r"""One line of plain maths, which costs a model far fewer tokens than LaTeX does.

    >>> plain(r"Simplify \( \frac{x^{2}+1}{3} \times \sqrt{16} \)")
    'Simplify (x^2+1)/3 × √16'
    >>> plain(r"\( 2 \frac{1}{2} \mathrm{~cm} \) or \( 45^{\circ} \) or \( 5 \% \)")
    '2 1/2 cm or 45° or 5 %'
    """
    text = IMAGE.sub(r"[\1]", text)
    text = _STYLING.sub("", re.sub(r"\\\\|\\[()\[\],;:! ]|~|\*\*(?=[A-Za-z])|###", " ", text))
    text = re.sub(r"\^\s*\{?\s*\\circ\s*\}?", "°", text)
    text = _POWER.sub(lambda match: "^" + _bracket(match[1]), text)
    text = _ROOT.sub(lambda match: f" {match[1] or ''}√{_bracket(match[2])}", text)
    for _ in range(2):  # The second pass reaches a fraction inside a fraction.
        text = _FRACTION.sub(_fraction, text)
    text = re.sub(r"\\([A-Za-z]+)", lambda match: " " + _SYMBOLS.get(match[1], match[1]), text)
    text = re.sub(r"(?<!\\)[{}]", "", text)
    return " ".join(re.sub(r"\\([%${}&#])", r"\1", text).split())


def cases(explanation: str) -> list[str]:
    r"""The listed situations in which a misconception shows.

    >>> cases("Adds the denominators.\nCases:\n1. Gives 2/5 for 1/2 + 1/3.\n- Doubles 1/4 to 2/8.")
    ['Gives 2/5 for 1/2 + 1/3.', 'Doubles 1/4 to 2/8.']
    """
    return _LIST_ITEM.findall(explanation)


def _fraction(match: re.Match[str]) -> str:
    after_digit = match.string[: match.start()][-1:].isdigit()  # 2\frac{1}{2} is not 21/2.
    return f"{' ' if after_digit else ''}{_bracket(match[1])}/{_bracket(match[2])}"


def _bracket(term: str) -> str:
    term = term.strip()
    return term if re.fullmatch(r"-?(?:[\d.]+|[A-Za-z]|\\[A-Za-z]+)", term) else f"({term})"
