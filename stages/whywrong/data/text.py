"""Text clean-up: users' maths as one plain line, and the example cases inside an explanation."""

import re
import unicodedata
from functools import cache, lru_cache

from whywrong.data.latex import GREEK, from_latex, script

IMAGE = re.compile(r"!\[([^\[\]]*)\]\([^()]*\)")
NO_ALT_TEXT = "[image]"
_LIST_ITEM = re.compile(r"^[ \t]*(?:\d+[.)]|[-*•])[ \t]+(\S.*)$", re.MULTILINE)
_MARKDOWN = re.compile(r"(?<![\w)])\*\*(?=[^\W\d])([^*]*)\*\*|#{3,}")
_FORMULA = re.compile(
    r"\\[\\$]|\\\(((?:[^\\]|\\[^()])*+)\\\)|\\\[((?:[^\\]|\\[^\[\]])*+)\\\]"
    r"|\$\$([^$]+)\$\$|\$((?:[^$\\]|\\.)++)\$(?!\d)",
    re.DOTALL,
)
_DELIMITER = re.compile(r"(\\\\)|\\[()\[\]]")
_RAISED = re.compile("([⁰¹²³⁴-⁹⁺⁻ⁿ]+|[₀-₉₊₋ₙ]+)(?=(\\w?))")
_KEPT = "×÷±√≤≥≡≈°∞"
"""Signs that small tokenizers know. They read others as unknown, and ≠ as =."""
_ALIKE = {
    "−": "-", "–": "-", "✕": "×", "⋅": "×", "∗": "*", "⁄": "/", "∕": "/", "⩽": "≤", "⩾": "≥",
    "′": "'", "…": "...", "∛": " cube root ", "∜": " 4th root ", "△": " triangle ", "□": " ? ",
    "★": " star ", "∪": " cup ", "∩": " cap ", "→": " rightarrow ", "λ": " lambda ",
    "\u0305": " bar ", "\u0307": " dot ", "\u0338": " struck out ",
}  # fmt: skip


@lru_cache(maxsize=1 << 15)
def plain(text: str) -> str:
    r"""One line of plain maths, which costs a model far fewer tokens than LaTeX does.

    >>> plain(r"Simplify \( \frac{x^{2}+1}{3} \times \sqrt{16} \)")
    'Simplify (x^2+1)/3 × √16'
    >>> plain(r"\( 2 \frac{1}{2} \mathrm{~cm} \) or $45^{\circ}$, but $5 and $7")
    '2 1/2 cm or 45° , but $5 and $7'
    """
    text = _MARKDOWN.sub(lambda found: f" {found[1] or ''}", with_alt_text(text))
    text = " ".join(from_latex(piece, maths) for piece, maths in pieces_of(text))
    if not text.isascii():
        text = _RAISED.sub(_raised, unicodedata.normalize("NFC", text))
        text = re.sub(r"([^\0-\x7f])(?=(\w?))", lambda found: _sign(*found.groups()), text)
    return " ".join(text.split())


def with_alt_text(text: str) -> str:
    """In place of each image."""
    return IMAGE.sub(lambda found: f"[{found[1]}]" if found[1].strip() else NO_ALT_TEXT, text)


def pieces_of(text: str) -> list[tuple[str, bool]]:
    """Prose and formulas in turn. Parsing only these short ones is many times faster."""
    pieces, start, at = [], 0, 0
    while found := _FORMULA.search(text, at):
        formula, at = found[found.lastindex or 0], found.end()
        if found.lastindex == 4 and _is_between_prices(formula):
            at = found.start() + 1
        elif found.lastindex:
            pieces += [(text[start : found.start()], False), (formula, True)]
            start = at
    pieces.append((text[start:], False))
    if all(_is_whole(piece) for piece, maths in pieces if not maths) or not _is_whole(text):
        # A text that was cut short may open a formula and never close it.
        return [(_DELIMITER.sub(lambda found: found[1] or " ", piece), m) for piece, m in pieces]
    # A table or a command holds formulas.
    return [("".join(rf"\({piece}\)" if maths else piece for piece, maths in pieces), False)]


def _is_between_prices(text: str) -> bool:
    has_words = re.search(r"(?<![\\A-Za-z])[A-Za-z]{2,}\s", text) and "\\" not in text
    return bool(has_words) and (text != text.strip() or text[0].isdigit())


def _is_whole(prose: str) -> bool:
    balanced = prose.count("{") == prose.count("}")
    return "\\" not in prose or (balanced and prose.count("\\begin") == prose.count("\\end"))


def _raised(found: re.Match[str]) -> str:
    if found[1] in ("²", "³", "⁰"):  # Models know these well, and ⁰ is often typed for degrees.
        return found[1]
    mark = "_" if unicodedata.decomposition(found[1][0]).startswith("<sub>") else "^"
    term = unicodedata.normalize("NFKC", found[1]).replace("−", "-")
    return script(mark, term) + " " * bool(found[2])


@cache
def _sign(character: str, following: str) -> str:
    if character in _KEPT or character in _ALIKE:
        return _ALIKE.get(character, character)
    name, simple = unicodedata.name(character, ""), unicodedata.normalize("NFKC", character)
    if name.startswith("VULGAR FRACTION"):
        fraction = simple.replace("⁄", "/")
        return f" ({fraction})" if following else f" {fraction}"
    if name.startswith("MATHEMATICAL") and simple != character:
        return simple if simple.isascii() else _sign(simple, following)
    if name.startswith("GREEK") and name.split()[-1].lower() in GREEK:
        return f" {name.split()[-1].lower() if character.islower() else name.split()[-1].title()} "
    return f" {name.lower()} " if unicodedata.category(character) in ("Sm", "So") else character


def cases(explanation: str) -> list[str]:
    r"""The listed situations in which a misconception shows.

    >>> cases("Adds the denominators.\nCases:\n1. Gives 2/5 for 1/2 + 1/3.\n- Doubles 1/4 to 2/8.")
    ['Gives 2/5 for 1/2 + 1/3.', 'Doubles 1/4 to 2/8.']
    """
    return _LIST_ITEM.findall(explanation)
