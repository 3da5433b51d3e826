"""LaTeX as plain maths that means the same, by way of pylatexenc's parser.

Brackets are added wherever dropping the braces could change the reading, and nowhere else: a model
reads `x^2 + 1/2` in far fewer tokens than its LaTeX.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

_SYMBOLS = {
    "times": " × ", "cdot": " × ", "div": " ÷ ", "pm": " ± ", "equiv": " ≡ ", "approx": " ≈ ",
    "leq": " ≤ ", "le": " ≤ ", "leqslant": " ≤ ", "geq": " ≥ ", "ge": " ≥ ", "geqslant": " ≥ ",
    "lt": " < ", "gt": " > ", "neq": " ≠ ", "ne": " ≠ ", "ldots": "...", "dots": "...",
    "cdots": "...", "degree": "°", "pounds": "£", "euro": "€", "prime": "'", "square": " ? ",
    "bigstar": " star ", "lbrace": "{", "rbrace": "}", "vert": "|", "lvert": "|", "rvert": "|",
    "mid": " | ", "\\": " ; ", "|": "||", "!": "", "left": "", "right": "",
}  # fmt: skip
_SPACES = (
    "big Big bigg Bigg displaystyle textstyle limits hline quad qquad space enspace "
    "small large Large LARGE huge Huge bf it rm centering newline , ; :"
)
_STYLES = (
    "mathbf mathit mathsf boldsymbol bm textbf textit emph underline boxed fbox operatorname "
    "mathcal mathbb"
)
_WORDS = ("text", "textrm", "mathrm", "mbox")
_FRACTIONS = ("frac", "dfrac", "tfrac", "cfrac", "sfrac", "nicefrac")
_BINOMIALS = ("binom", "dbinom", "tbinom")
_ACCENTS = {
    "overline": "bar", "bar": "bar", "dot": "dot", "hat": "hat", "widehat": "hat",
    "vec": "vector", "overrightarrow": "vector", "cancel": "cancelled",
}  # fmt: skip
_UNSEEN = ("color", "phantom", "hspace", "vspace", "cline", "label")
_ARGUMENTS = {
    **dict.fromkeys([*_STYLES.split(), *_WORDS, *_ACCENTS, *_UNSEEN], "{"),
    **dict.fromkeys([*_FRACTIONS, *_BINOMIALS, "textcolor", "underset", "overset"], "{{"),
    "sqrt": "[{",
    "multicolumn": "{{{",
}
_FENCES = {"pmatrix": "()", "bmatrix": "[]", "vmatrix": "||", "Bmatrix": "{}"}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
GREEK = _GREEK.split()
_FACTORS = {*GREEK, "sin", "cos", "tan", "log", "ln"}
_WHOLE_NUMBER = re.compile(r"(?<![\w.^/√])(?<!\^-)\d+$")
"""Before a fraction it makes a mixed number."""


class _Part(NamedTuple):
    text: str
    kind: str = "maths"
    """Or `words`, `styled`, `group`, the writer's own `braces`, `fraction` or `root`."""


@lru_cache(maxsize=1 << 16)
def from_latex(source: str, maths: bool) -> str:
    r"""Outside maths, braces that belong to no command are the writer's own, and stay.

    >>> from_latex(r"\frac{1}{2}x +\sqrt[3]{8} - 2^{3}4 + x_{n+1}", True)
    '(1/2)x + cube root(8) - 2^3 4 + x_(n+1)'
    """
    if not re.search(r"[\\{]", source):
        return source.replace("~", " ") if maths else source
    from pylatexenc.latexwalker import LatexWalker, LatexWalkerError  # Plain text never needs it.

    # To the parser, a bare % would open a comment and a bare $ a formula.
    escaped = re.sub(r"\\.|[%$]", lambda found: "\\" + found[0][-1], source, flags=re.DOTALL)
    try:
        nodes = LatexWalker(escaped, _grammar(), tolerant_parsing=False).get_latex_nodes()[0]
        return _Writer(maths).text(nodes)
    except (LatexWalkerError, RecursionError, TypeError, IndexError):
        return source  # The last two are how it reports some commands that lack an argument.


def bracketed(term: str) -> str:
    """As one operand.

    >>> bracketed("2.5"), bracketed("2x"), bracketed("(a+b)"), bracketed("(a)(b)")
    ('2.5', '(2x)', '(a+b)', '((a)(b))')
    """
    term = term.strip()
    if re.fullmatch(r"[\d.]+|[^\W\d]|\?|star|\([^()]*\)", term) or term in GREEK:
        return term
    return f"({term})"


def script(mark: str, term: str) -> str:
    """A power or a subscript."""
    term = term.strip()
    if mark == "^" and term in ("circ", "°", "∘"):
        return "°"
    if mark == "^" and term in ("'", "''", "′", "st", "nd", "rd", "th"):
        return term
    return mark + (term if re.fullmatch(r"-[\d.]+", term) else bracketed(term))


@cache
def _grammar() -> Any:
    from pylatexenc.macrospec import EnvironmentSpec, LatexContextDb, MacroSpec

    grammar = LatexContextDb()
    grammar.add_context_category(
        "maths",
        macros=[MacroSpec(name, arguments) for name, arguments in _ARGUMENTS.items()],
        environments=[EnvironmentSpec(name, "[{") for name in ("array", "tabular")],
    )
    grammar.set_unknown_macro_spec(MacroSpec(""))
    grammar.set_unknown_environment_spec(EnvironmentSpec(""))
    return grammar


class _Writer(NamedTuple):
    maths: bool

    def text(self, nodes: Sequence[Any]) -> str:
        names = [getattr(node, "macroname", "") for node in nodes]
        for infix, prefix in {"over": "frac", "choose": "binom"}.items():
            if infix in names:
                at = names.index(infix)
                return _command(prefix, [self.text(nodes[:at]), self.text(nodes[at + 1 :])]).text
        return self._joined(list(self._parts(nodes)))

    def _parts(self, nodes: Sequence[Any]) -> Iterator[_Part]:
        before = ""
        for node in nodes:
            if hasattr(node, "chars"):
                # After \left or \right, a dot stands for no bracket.
                chars = node.chars.removeprefix(".") if before in ("left", "right") else node.chars
                yield _Part(chars.replace("~", " "))
            elif hasattr(node, "macroname"):
                arguments = node.nodeargd.argnlist if node.nodeargd else []
                yield _command(node.macroname, [self._argument(each) for each in arguments])
            elif hasattr(node, "environmentname"):
                rows = (row.strip() for row in self.text(node.nodelist).split(" ; "))
                left, right = [*_FENCES.get(node.environmentname, "  ")]
                yield _Part(left + "; ".join(filter(None, rows)) + right)
            elif hasattr(node, "displaytype"):
                yield _Part(f" {_Writer(True).text(node.nodelist)} ", "words")
            elif before and before not in _ARGUMENTS and not _is_known(before):
                yield _Part(f"({self.text(node.nodelist)})")
                continue  # A further group is that unknown command's argument too.
            else:
                text = self.text(node.nodelist)
                own = not self.maths and text.strip() and "\\" not in node.latex_verbatim()
                yield _Part(text, "braces" if own else "group")
            before = getattr(node, "macroname", "")

    def _argument(self, node: Any) -> str:
        if node is None:
            return ""
        return _Writer(True).text(node.nodelist if hasattr(node, "delimiters") else [node])

    def _joined(self, parts: list[_Part]) -> str:
        done = ""
        for at, (text, kind) in enumerate(parts):
            following = parts[at + 1 : at + 4]
            left, right = done[-40:].rstrip(), "".join(part.text[:40] for part in following)
            raised = right.lstrip().startswith(("^", "!"))
            if left.endswith(("^", "_")) and not left.endswith("__") and _is_script(text, kind):
                done = done.rstrip()[:-1].rstrip()
                text = script(left[-1], text) + " " * bool(re.match(r"[^\W_]|\.\d", right))
            elif kind == "braces":
                text = f"{{{text}}}"
            elif kind in ("group", "styled") and raised and text.strip():
                text = bracketed(text)
            elif kind in ("fraction", "root"):
                if re.fullmatch(r"\d+/\d+", text) and (whole := _WHOLE_NUMBER.search(left)):
                    done = done.rstrip().removesuffix(whole[0])
                    left, text = done[-40:].rstrip(), f"{whole[0]} {text}"
                words = [part.kind == "words" for part in following if part.text.strip()]
                if (
                    raised
                    or (words[:1] == [False] and self._starts_operand(right))
                    or left.endswith(("/", "√"))
                    or (kind == "fraction" and _ends_operand(left))
                ):
                    text = f"({text})"
                elif kind == "root":
                    text = f" {text}"
            done += text
        return done

    def _starts_operand(self, text: str) -> bool:
        word = re.match(r"\s*([^\W\d_]+)", text)
        if word and text[0].isspace() and len(word[1]) > 1:
            return word[1] in _FACTORS or word[1] == "cube" or (self.maths and len(word[1]) < 3)
        return bool(re.match(r"\s*([^\W_]|[(√/]|\.\d)", text))


def _ends_operand(text: str) -> bool:
    word = re.search(r"[^\W\d_]{2,}$", text)
    return word[0] in GREEK if word else bool(re.search(r"[^\W_]$|\)$", text))


def _is_script(text: str, kind: str) -> bool:
    """What follows a bare ^ is already plain, unless it is a group or a command."""
    return bool(text.strip()) and (kind != "maths" or text.strip() in (*GREEK, "circ", "°", "'"))


def _is_known(name: str) -> bool:
    return name in _SYMBOLS or name in _SPACES.split() or name in GREEK or not name.isalpha()


def _command(name: str, arguments: list[str]) -> _Part:
    first, last = (arguments[at].strip() for at in (0, -1)) if arguments else ("", "")
    if name in _FRACTIONS:
        return _Part(f"{bracketed(first)}/{bracketed(last)}", "fraction")
    if name in _BINOMIALS:
        return _Part(f"({bracketed(first)} choose {bracketed(last)})")
    if name == "sqrt":
        if first in ("", "2"):
            return _Part(f"√{bracketed(last)}", "root")
        return _Part(f" {'cube' if first == '3' else bracketed(first) + 'th'} root({last})")
    if name in _ACCENTS:
        recurring = last.isdigit() and _ACCENTS[name] in ("bar", "dot")
        return _Part(f"({last} recurring)" if recurring else f" {_ACCENTS[name]}({last})")
    if name in ("underset", "overset"):
        return _Part(bracketed(last) + script("_" if name == "underset" else "^", first) + " ")
    if name in _UNSEEN or name in _SPACES.split() or not name.strip():
        return _Part(" ")
    if arguments:
        return _Part(arguments[-1], "words" if name in _WORDS else "styled")
    return _Part(_SYMBOLS.get(name, f" {name} " if name.isalpha() else name))
