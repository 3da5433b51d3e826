"""Users' text as safe HTML, with its LaTeX as MathML, which browsers draw with no script."""

import re

import nh3
from latex2mathml.converter import convert
from markupsafe import Markup, escape

from whywrong.corpus.text import IMAGE

_FORMULA = re.compile(r"\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_TAGS = (
    "math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup mover munder munderover "
    "mtable mtr mtd mstyle menclose mpadded mphantom"
)
_ATTRIBUTES = {"mathvariant", "stretchy", "fence", "width", "accent", "linethickness", "notation"}


def with_maths(text: str) -> Markup:
    pieces = _FORMULA.split(IMAGE.sub(r"[\1]", text))  # Text, inline formula, display formula, ...
    return Markup("").join(
        _formula(piece) if position % 3 else piece for position, piece in enumerate(pieces) if piece
    )


def _formula(latex: str) -> Markup:
    try:
        # The converter passes the contents of \text{} through unescaped.
        mathml = convert(
            latex.replace("<", "&lt;").replace(">", "&gt;") if r"\text" in latex else latex
        )
    except Exception:  # It raises a dozen unrelated types on LaTeX that it cannot parse.
        return escape(latex)
    return Markup(nh3.clean(mathml, tags=set(_TAGS.split()), attributes={"*": _ATTRIBUTES}))
