"""Users' text as safe HTML, with its LaTeX as MathML, which browsers draw with no script."""

import html
import re
from functools import lru_cache
from itertools import pairwise
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from whywrong.data.readable import without_latex
from whywrong.data.text import pieces_of, with_alt_text

_TABLE = re.compile(
    r"\\begin\{tabular\}(?:\[\w\])?\{[^{}]*+\}((?:(?!\\begin\{tabular).)*?)\\end\{tabular\}",
    re.DOTALL,
)
_SPAN = re.compile(r"\s*\\multicolumn\{(\d\d?)\}\{[^{}]*\}\{(.*)\}\s*", re.DOTALL)
_TAGS = (
    "math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup mover munder munderover "
    "mtable mtr mtd mstyle menclose mpadded mphantom"
)
_ATTRIBUTES = {
    "mathvariant",
    "stretchy",
    "fence",
    "width",
    "accent",
    "linethickness",
    "notation",
    "form",
}
_OPERAND_ENDS = {*")]}|!%°′?"}


def with_maths(text: str) -> Markup:
    parts = _TABLE.split(with_alt_text(text))  # Text, a table's body, text, ...
    return Markup("").join((_text, _table)[at % 2](part) for at, part in enumerate(parts))


def _text(text: str) -> Markup:
    return Markup("").join(
        _formula(piece) if maths else without_latex(piece, False)
        for piece, maths in pieces_of(text)
        if piece.strip() or not maths
    )


def _table(body: str) -> Markup:
    if "\\begin" in body:  # Its & and \\ may belong to a formula.
        return escape(without_latex(body, False))
    rows = re.split(r"\\\\|\\hline|\\cline\{[^{}]*\}", body)
    cells = (map(_cell, re.split(r"(?<!\\)&", row)) for row in rows if row.strip())
    lines = (Markup("<tr>{}</tr>").format(Markup("").join(row)) for row in cells)
    return Markup("<table>{}</table>").format(Markup("").join(lines))


def _cell(text: str) -> Markup:
    span, content = found.groups() if (found := _SPAN.fullmatch(text)) else ("1", text)
    return Markup('<td colspan="{}">{}</td>').format(span, _text(content.strip()))


@lru_cache(maxsize=1 << 14)
def _formula(latex: str) -> Markup:
    try:
        tree = convert_to_element(latex)
    except Exception:  # It raises a dozen unrelated types on LaTeX that it cannot parse.
        return escape(without_latex(latex, True))
    for element in tree.iter():  # Its symbols are entities, and the rest is users' raw text.
        element.text = html.unescape(element.text or "")
    for parent in tree.iter():  # A browser would space the minus of (-2) as that of a subtraction.
        for before, sign in pairwise(parent):
            if sign.text in ("−", "+") and before.tag == "mo" and before.text not in _OPERAND_ENDS:
                sign.set("form", "prefix")
    mathml = tostring(tree, encoding="unicode")
    return Markup(nh3.clean(mathml, tags=set(_TAGS.split()), attributes={"*": _ATTRIBUTES}))
