"""HTML and MathML in a cell, as the text and maths that a pupil would see."""

import html
import re
from typing import Any

from whywrong.data.latex import bracketed, from_latex, script
from whywrong.data.text import NO_ALT_TEXT

_TAG = re.compile(
    r"""<(/?)(?:\w+:)?([A-Za-z][\w-]*)((?:\s(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)?/?)>|<!--|<"""
)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z]\w{1,31});", re.IGNORECASE)
_DATA = re.compile(r"data:image/[\w.+-]+;base64,[\w+/=]*")
_FILE_NAME = re.compile(r"\S+\.(png|jpe?g|gif|svg|webp|bmp)|image|img|picture", re.IGNORECASE)
_BLOCKS = re.compile(r"p|div|br|hr|li|[uo]l|tr|table|h\d|blockquote|pre|figure|figcaption|prompt")
_UNSEEN = ("script", "style", "head", "annotation", "annotation-xml", "mphantom", "-comment")
_LATEX = {
    "mfrac": r"\frac{0}{1}",
    "mroot": r"\sqrt[1]{0}",
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "munder": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munderover": "{0}_{1}^{2}",
    "mover": "{0}^{1}",
}
"""Each digit stands for that child."""
_ACCENTS = {"¯‾―_-\u0305": "overline", "˙.\u0307": "dot", "→\u20d7": "vec", "^ˆ": "hat"}


def as_shown(cell: str) -> str:
    """Text that is not markup keeps its < and >.

    >>> as_shown("<p>Is 5<sup>2</sup> &lt; 30?</p>"), as_shown("Is a<b and b>c?")
    ('Is 5^2 < 30?', 'Is a<b and b>c?')
    """
    cell = _DATA.sub("", cell)
    if "<" in cell:
        closed = {name.lower() for name in re.findall(r"</(?:\w+:)?([A-Za-z][\w-]*)\s*>", cell)}
        source = _TAG.sub(lambda tag: _kept_if_real(tag, closed), cell)
        if "<" in source:
            from selectolax.lexbor import LexborHTMLParser

            try:
                text = _text(LexborHTMLParser(source).root)
            except RecursionError:
                text = LexborHTMLParser(source).text(separator=" ")
            lines = (" ".join(line.split()) for line in text.split("\n"))
            return "\n".join(filter(None, lines))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)


def _kept_if_real(tag: re.Match[str], closed: set[str]) -> str:
    if tag[2] is None:
        return tag[0] if tag[0] == "<!--" else "&lt;"
    name, attributes = tag[2].lower(), tag[3].strip(" /")
    if len(name) == 1 and attributes and "=" not in attributes:  # As in a<b and b>c.
        real = False
    else:
        alone = name in ("br", "hr", "img", "input") or tag[3].endswith("/")
        real = name in closed or alone or (name in ("p", "div", "li") and tag.start() == 0)
        real = real or (name in ("p", "li", "td", "tr") and bool(closed))
    return f"<{tag[1]}{name}{tag[3]}>" if real else "&lt;" + tag[0][1:].replace("<", "&lt;")


def _text(node: Any) -> str:
    if node.tag == "-text":
        return str(node.text_content).replace("\n", " ")
    attributes = {} if node.tag in _UNSEEN and node.tag != "script" else node.attributes
    if node.tag == "math":
        return f" {from_latex(_latex(node), True)} "
    if (attributes.get("type") or "").startswith("math/tex"):
        return f" {from_latex(node.text(), True)} "
    if node.tag in _UNSEEN or attributes.get("aria-hidden") == "true":
        return ""
    if node.tag in ("img", "svg", "object"):
        return f" {_image(node)} "
    text, children = "", list(node.iter(include_text=True))
    pieces = list(map(_text, children))
    for at, (child, piece) in enumerate(zip(children, pieces, strict=True)):
        following = "".join(pieces[at + 1 : at + 2])
        if child.tag in ("sup", "sub") and piece.strip():
            top = at if child.tag == "sup" else at - 2
            tags = [each.tag for each in children[max(top, 0) : top + 3]]
            if tags == ["sup", "-text", "sub"] and pieces[top + 1].strip() in ("/", "⁄"):
                piece = " " * (child.tag == "sup") + bracketed(piece)  # A typeset fraction.
            else:
                piece = script("^" if child.tag == "sup" else "_", "°" if piece == "o" else piece)
            piece += " " * following[:1].isalnum()
        elif child.tag == "math" and "/" in piece and following[:1].isalnum():
            piece = f" {bracketed(piece)}"
        text += piece
    if node.tag in ("td", "th"):
        return " ".join(text.split()) + " | "
    if node.tag == "tr":
        text = text.rstrip().removesuffix("|")
    return f"\n{text}\n" if _BLOCKS.fullmatch(node.tag) else text


def _image(node: Any) -> str:
    attributes = node.attributes
    alt = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
    if latex := attributes.get("data-equation-content") or alt.partition("LaTeX:")[2]:
        return from_latex(latex, True)
    alt = " ".join((alt or getattr(node.css_first("title"), "text", str)()).split())
    return f"[{alt}]" if alt and not _FILE_NAME.fullmatch(alt) else NO_ALT_TEXT


def _latex(node: Any) -> str:
    if node.tag in _UNSEEN or node.tag == "mspace":
        return " "
    if node.tag in ("mi", "mn", "mo", "mtext", "ms", "-text"):
        text = re.sub("[\u2061-\u2064]", "", node.text_content or node.text())
        text = re.sub(r"[{}]", r"\\\g<0>", text.replace("\\", ""))
        if node.tag == "mtext":
            return rf"\text{{{text}}}"
        spaced = (
            len(text) > 1 and text.isalpha()
            if node.tag == "mi"
            else node.tag == "mo" and text in "+=<>×÷≤≥≠"
        )
        return f" {text} " if spaced else text.strip()
    parts = list(map(_latex, node.iter())) or [node.text()]
    attributes, whole = node.attributes, "".join(parts)
    marks = (name for signs, name in _ACCENTS.items() if parts[-1].strip() in [*signs])
    if node.tag == "mover" and (accent := next(marks, None)):
        return rf"\{accent}{{{parts[0]}}}"
    if node.tag == "mfrac" and re.fullmatch(r"0\D*", attributes.get("linethickness") or ""):
        return rf"\binom{{{parts[0]}}}{{{parts[-1]}}}"
    if node.tag in _LATEX:
        parts += ["", ""]
        return re.sub(r"\d", lambda digit: parts[int(digit[0])], _LATEX[node.tag])
    if node.tag == "mfenced":
        left, right = attributes.get("open", "(") or "", attributes.get("close", ")") or ""
        inner = (attributes.get("separators", ",") or "")[:1].join(parts)
        return re.sub(r"[{}]", r"\\\g<0>", left) + inner + re.sub(r"[{}]", r"\\\g<0>", right)
    if node.tag == "menclose" and attributes.get("notation") == "top":
        return rf"\overline{{{whole}}}"
    if node.tag == "msqrt":
        return rf"\sqrt{{{whole}}}"
    return {"mtable": r" \\ ", "mtr": " & "}.get(node.tag, "").join(parts)
