"""The words for how a wrong answer differs from the right one."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from whywrong.data import schema
from whywrong.data.contrast import contrast
from whywrong.data.queries import QueryView


@pytest.mark.parametrize(
    ("question", "correct", "wrong", "expected"),
    [
        ("What is 3-8?", "-5", "5", "opposite sign"),
        ("What is 0.4 × 0.2?", "0.08", "0.8", "ten times too big"),
        ("Find the gradient.", "2/3", "3/2", "reciprocal"),
        ("What is 1/2+1/3?", "5/6", "2/5", "denominator adds"),
        ("Simplify 6/8 fully.", "3/4", "6/8", "equal but not simplified"),
        ("Round 4.68 to 1 decimal place.", "4.7", "4.6", "rounds down"),
        ("What is 47+38?", "85", "75", "does not carry"),
        ("What is (2+3) × 4?", "20", "14", "ignores brackets"),
        ("What is 5^2?", "25", "10", "multiplies instead of squares"),
        ("Solve -2x<6", "x>-3", "x<-3", "less than instead of greater than"),
        ("Find the area.", "12 cm^2", "12 cm", "equal"),
        ("Al says 9 is prime. Bo says 7 is. Who is right?", "Only Bo", "Neither", "denies 7 is"),
    ],
)
def test_a_usual_error_is_named(question, correct, wrong, expected):
    assert expected in contrast(question, correct, wrong).split("; ")


PIECES = st.sampled_from(
    [*"0123456789+-×÷*/^().,:%²٣x =", "0/0", "9" * 40, "^99", "((((", "Al says "]
)
MATHS = st.lists(PIECES, max_size=14).map("".join) | st.text(max_size=12)


@settings(max_examples=400)
@given(MATHS, MATHS, MATHS)
@example("9^9^9^9^9^9", "1", "2")
@example("1+" * 100_000, "7" * 100_000, "1/" * 100_000)
def test_any_text_gets_a_short_description(question, correct, wrong):
    assert len(contrast(question, correct, wrong)) < 1000


@given(st.integers(-9999, 9999).filter(bool))
def test_the_relation_does_not_depend_on_the_numbers(number):
    assert contrast("?", str(number), str(-number)).startswith("opposite sign")
    assert contrast("?", str(number), str(100 * number)).startswith("hundred times too big")


@pytest.mark.parametrize("latex", ["plain", "keep"])
def test_a_query_compares_the_maths_and_not_its_latex(latex):
    answers = {"correct": r"\( \frac{2}{3} \)", "wrong": r"\(\dfrac32\)"}
    (row,) = schema.records(schema.distractors([{"question": "Find the gradient."} | answers]))
    assert QueryView(contrast=True, latex=latex).fields(row)["contrast"].startswith("reciprocal")
    assert QueryView(latex=latex).fields(row)["contrast"] == ""
