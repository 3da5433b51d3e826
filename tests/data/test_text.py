"""Clean-up keeps the maths: LaTeX, Unicode signs, HTML and MathML."""

import random
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from whywrong.backends.settings import SMALL_ENCODER
from whywrong.data import schema
from whywrong.data.notes import NO_PICTURE, SAME, SHORTENED, notes
from whywrong.data.queries import QueryView
from whywrong.data.reading.markup import as_shown
from whywrong.data.text import plain
from whywrong.data.wording import wording

LATEX = {
    r"\sqrt[3]{8}": "cube root(8)",
    r"\sqrt[n+1]{8}": "(n+1)th root(8)",
    r"2^{3}4": "2^3 4",
    r"x_{n+1}": "x_(n+1)",
    r"\frac{1}{2}x": "(1/2)x",
    r"2\frac{1}{2}x": "(2 1/2)x",
    r"2\frac{-1}{2}": "2((-1)/2)",
    r"\frac12 of 8": "1/2 of 8",
    r"\( \frac{1}{2} \mathrm{~m} \)": "1/2 m",
    r"\frac{\frac{\frac{1}{2}}{3}}{4}": "((1/2)/3)/4",
    r"\( {1 \over 2} \)": "1/2",
    r"\binom{5}{2}": "(5 choose 2)",
    r"0.\overline{3}": "0.(3 recurring)",
    r"\( \left(\frac{a}{b}\right)^{2} \)": "(a/b)^2",
    r"\( \begin{pmatrix} 1 \\ -2 \end{pmatrix} \)": "(1; -2)",
    r"\begin{tabular}{|c|c|} \(x\) & 1 \\ \hline \(y\) & 2 \end{tabular}": "x & 1; y & 2",
    r"\( 30^\circ \) and 50% of \{1\}": "30° and 50% of {1}",
    "$x+1$": "x+1",
    "$5 and $7": "$5 and $7",
    "$5 is $x$": "$5 is x",
    "A = {1,2}": "A = {1,2}",
    "x⁻¹y² − 2½ ≠ π": "x^-1 y² - 2 1/2 not equal to pi",
    r"cut short \( \frac{1}{2} +": "cut short 1/2 +",
    "![A line](x.png) ![](y.png)": "[A line] [image]",
}
HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
MARKUP = {
    "<p>Work&nbsp;out</p><p>5<sup>2</sup>&times;x<sub>n+1</sub></p>": "Work out\n5^2×x_(n+1)",
    "2<sup>1</sup>&frasl;<sub>2</sub> on the 1<sup>st</sup>": "2 1⁄2 on the 1st",
    f"<math>{HALF}<mi>x</mi></math>": "(1/2)x",
    f"<math>{HALF}</math>x": "(1/2)x",
    f"<m:math><m:mn>2</m:mn>{HALF}</m:math>": "2 1/2",
    "<math><mroot><mn>8</mn><mn>3</mn></mroot><mo>-</mo><msqrt><mi>a</mi><mi>b</mi></msqrt></math>": "cube root(8)- √(ab)",
    "<math><msup><mrow><mo>(</mo><mi>a</mi><mo>-</mo><mn>1</mn><mo>)</mo></mrow><mn>2</mn></msup></math>": "(a-1)^2",
    "<math><mn>3</mn><msup><mi>x</mi><mrow><mi>n</mi><mo>-</mo><mn>1</mn></mrow></msup></math>": "3x^(n-1)",
    f'<span><math><semantics>{HALF}<annotation>x</annotation></semantics></math><b aria-hidden="true">21</b></span>': "1/2",
    r'<img class="equation_image" alt="LaTeX: \frac{1}{2}" src="x">': "1/2",
    f'<img alt="A line" src="data:image/png;base64,{"A" * 200_000}"> Why?': "[A line] Why?",
    '<img src="a.png" alt="a.png"><script>x()</script><!-- Note -->': "[image]",
    "<table><tr><td>x</td><td>1</td></tr><tr><td>y</td><td></td></tr></table>": "x | 1\ny |",
    "<p>Is a<b and b>c, or x<y?</p>": "Is a<b and b>c, or x<y?",
    "Is a<b and b>c, or 1<p>0? R&D": "Is a<b and b>c, or 1<p>0? R&D",
    "3 &lt; 4": "3 < 4",
}  # fmt: skip


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMALL_ENCODER)


@pytest.mark.parametrize("given", LATEX)
def test_latex_becomes_plain_maths(given):
    assert plain(given) == LATEX[given]


@pytest.mark.parametrize("given", MARKUP, ids=lambda given: given[:30])
def test_markup_reads_as_it_is_shown(given):
    assert as_shown(given) == MARKUP[given]


def expression(rng, depth):
    """LaTeX, its value, and how tightly it binds: 0 for a sum, 1 a product, 2 a single factor."""
    if not depth or rng.random() < 0.2:
        return (*rng.choice([("2", 2), ("3", 3), ("23", 23), ("x", 1.37), ("y", 0.61)]), 2)
    first, second = expression(rng, depth - 1), expression(rng, depth - 1)
    (a, u, _), (b, v, _) = first, second

    def at_least(term, level):
        return term[0] if term[2] >= level else rf"\left({term[0]}\right)"

    base = a if a.isalnum() and first[2] == 2 else f"({a})"
    forms = [
        (f"{a}+{b}", u + v, 0),
        (f"{a}-{at_least(second, 1)}", u - v, 0),
        (rf"{at_least(first, 1)} \times {at_least(second, 1)}", u * v, 1),
        (rf"\frac{{{a}}}{{{b}}}", u / (v or 1e-9), 2),
        (rf"\sqrt{{{a}}}", abs(u) ** 0.5, 2),
        (rf"\sqrt[3]{{{a}}}", abs(u) ** (1 / 3), 2),
        (f"{base}^{{{b}}}", (abs(u) or 1) ** max(min(v, 25), -25) % 1e9, 2),
        (f"x_{{{a}}}", abs(u) ** 0.3 + 0.123, 2),
    ]
    if not (a[-1].isdigit() and b.startswith((*"23", r"\frac"))):  # That would be one number.
        forms += [(at_least(first, 1) + at_least(second, 1), u * v, 1)] * 2
    return rng.choice(forms)


def test_expressions_with_different_values_never_become_the_same_tokens(tokenizer):
    rng = random.Random(0)
    drawn = dict(expression(rng, rng.choice([2, 2, 3]))[:2] for _ in range(6000))
    tokens = tokenizer([plain(rf"\( {latex} \)") for latex in drawn]).input_ids
    alike = defaultdict(list)
    for latex, ids in zip(drawn, tokens, strict=True):
        assert tokenizer.unk_token_id not in ids
        alike[tuple(ids)].append(latex)
    assert len(alike) > 3000
    for group in alike.values():
        assert [drawn[latex] for latex in group] == pytest.approx([drawn[group[0]]] * len(group)), (
            group
        )


def test_each_sign_gets_tokens_of_its_own(tokenizer):
    signs = [*"=≠<≮≤≰≈≡∈∉⊂⊆∪∩∥⊥∠△∝∴±×÷√∛∑∫≅", r"\notin", r"\not<", r"\mp", r"\propto"]
    tokens = tokenizer([plain(f"a {sign} b") for sign in signs]).input_ids
    assert len(set(map(tuple, tokens))) == len(signs)
    assert not any(tokenizer.unk_token_id in ids for ids in tokens)


def test_wording_ignores_only_what_means_nothing():
    assert wording(r"Halve  \( 2\frac{1}{2} \).") == wording("halve 2½")
    assert wording("X² + 1") == wording("x^{2}+1")
    different = [r"2\frac{1}{2}", r"\frac{21}{2}", "2^{3}4", "2^{34}", "5", "5!"]
    assert len(set(map(wording, different))) == len(different)


@pytest.mark.parametrize(
    ("question", "correct", "wrong", "expected"),
    [
        ("Why?", r"\( \frac{1}{2} \)", "1/2", [SAME]),
        ("Who?", "Only Tom", "only tom.", [SAME]),
        ("Which side?", "a", "A", []),
        ("Simplify", "1/2", "2/4", []),
        ("Which?", "![](a.png)", "![](b.png)", [NO_PICTURE]),
        ("![A line](a.png) Why?", "1", "1 + " * 160, [SHORTENED]),
    ],
)
def test_a_row_that_cannot_be_taken_at_face_value_is_noted(question, correct, wrong, expected):
    assert notes({"question": question, "correct": correct, "wrong": wrong}) == expected


_LATEX = r"\( \) \[ \] $ { } [ ] ^ _ \\ \frac \sqrt \over \left \text \begin{array} \end{array}"
_HTML = "2 x % & < > <p> </p> <sup> <math> </math> <mfrac> <mover> <mi> <img <!-- ² ½ \\"
PIECES = [*_LATEX.split(), *_HTML.split(), " "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_cleaned_to_one_line_without_an_error(text):
    assert "\n" not in plain(as_shown(text))


@pytest.mark.parametrize("latex", ["plain", "keep"])
@pytest.mark.parametrize("count", [45, 60])
def test_an_answer_is_shortened_exactly_when_it_is_noted(latex, count):
    cells = {"question": "Why?", "correct": "1", "wrong": r"\frac{1}{2} + " * count}
    (row,) = schema.records(schema.distractors([cells]))
    shown = QueryView(latex=latex).fields(row)["wrong"]
    assert ("…" in shown) == (SHORTENED in notes(row)) == (count == 60)
