"""Users' maths as text that a person can read, for places that cannot draw a formula."""

import re
import unicodedata
from functools import lru_cache

from whywrong.data.latex import GREEK, from_latex
from whywrong.data.text import pieces_of, with_alt_text

_SIGNS = {
    "square": "□", "bigstar": "★", "star": "★", "bigcirc": "◯", "triangle": "△", "bullet": "•",
    "rightarrow": "→", "longrightarrow": "→", "to": "→", "Rightarrow": "⇒", "Leftrightarrow": "⇔",
    "cup": "∪", "cap": "∩", "in": "∈", "infty": "∞", "angle": "∠", "propto": "∝",
}  # fmt: skip
_POWER = re.compile(r"\^(-?\d++)(?!\.\d|\^)")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@lru_cache(maxsize=1 << 16)
def readable(text: str) -> str:
    r"""Unlike `plain`, which is for models, it keeps the lines and uses signs in place of words.

    >>> print(readable("Simplify\n" + r"\( \frac{\pi r^{2}}{3} \neq 10^{-4} \)."))
    Simplify
    (π r²)/3 ≠ 10⁻⁴.
    """
    pieces = pieces_of(with_alt_text(text))
    text = " ".join(without_latex(piece, maths) for piece, maths in pieces)
    if len(pieces) > 1:  # Formulas were set apart by spaces, so that 2 and 1/2 do not run together.
        text = re.sub(r"(?<=\S) +(?=[.,?](?:\s|$))", "", text)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def without_latex(piece: str, maths: bool) -> str:
    if not maths and "\\" not in piece:
        return piece
    text = from_latex(re.sub(r"\\\\|\\([A-Za-z]+)", _sign, piece), maths)
    text = _POWER.sub(lambda found: found[1].translate(_RAISED), text)
    return re.sub(r"(?<=\d) (?=[a-z](?![a-z]))", "", " ".join(text.split())) if maths else text


def _sign(command: re.Match[str]) -> str:
    name = command[1] or ""
    if name.lower() in GREEK:
        size = "SMALL" if name.islower() else "CAPITAL"
        return unicodedata.lookup(f"GREEK {size} LETTER {name.upper().replace('MBD', 'MD')}")
    return _SIGNS.get(name, command[0])
