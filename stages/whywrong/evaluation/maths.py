"""Users' text as safe HTML, with its LaTeX as MathML, which browsers draw with no script."""

import html
import re
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from whywrong.data.text import IMAGE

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
        tree = convert_to_element(latex)
    except Exception:  # It raises a dozen unrelated types on LaTeX that it cannot parse.
        return escape(latex)
    for element in tree.iter():  # Its symbols are entities, and the rest is users' raw text.
        element.text = html.unescape(element.text or "")
    mathml = tostring(tree, encoding="unicode")
    return Markup(nh3.clean(mathml, tags=set(_TAGS.split()), attributes={"*": _ATTRIBUTES}))
