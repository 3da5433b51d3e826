"""The shipped sample is well formed, and its options are what their workings give.

sample_arithmetic.csv holds a sympy expression per computable option: the right method for the
correct option, the faulty method for a labelled wrong one.
"""

import csv
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import pytest
import sympy
from sympy.parsing.sympy_parser import (
    implicit_multiplication,
    parse_expr,
    rationalize,
    standard_transformations,
)

TESTS = Path(__file__).parent
SAMPLE = TESTS.parents[1] / "data" / "sample"
LETTERS = "ABCD"
EXACT = (*standard_transformations, rationalize)


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


TRAIN = read(SAMPLE / "train.csv")
TEST = read(SAMPLE / "test.csv")
BANK = read(SAMPLE / "misconception_mapping.csv")
SUBJECTS = read(SAMPLE / "subject_metadata.csv")
EXPLANATIONS = read(SAMPLE / "teacher" / "explanations.csv")
WORKINGS = read(TESTS / "sample_arithmetic.csv")
CHECKED = {(row["QuestionId"], row["Option"]) for row in WORKINGS}
LABELS = [
    (question, letter, question[f"Misconception{letter}Id"])
    for question in TRAIN
    for letter in LETTERS
    if question[f"Misconception{letter}Id"]
]


def digits(*columns):
    """The number written with one digit per column."""
    assert all(0 <= column <= 9 for column in columns)
    return sympy.Integer("".join(map(str, columns)))


def chop(value, step):
    return sympy.floor(value / step) * step


def nearest(value, step):
    return chop(value + step / 2, step)


def median(*values):
    ordered = sorted(values)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


# Built once: parse_expr otherwise imports all of sympy's names on every call.
NAMES = {
    **{name: getattr(sympy, name) for name in sympy.__all__},
    **{function.__name__: function for function in (digits, chop, nearest, median, sorted)},
}


@cache
def option_value(text):
    """The exact value of the formula in an option, or None if the option is only words."""
    formulas = re.findall(r"\\\((.*?)\\\)", text)
    if not formulas:
        return None
    (formula,) = formulas
    formula = formula.rpartition("=")[2].replace(r"^{\circ}", "").replace(r"\pi", " pi ")
    formula = re.sub(r"\^\{(.*?)\}", r"**(\1)", formula)
    formula = re.sub(r"\\sqrt\{(.*?)\}", r"sqrt(\1)", formula)
    formula = re.sub(r"\\frac\{(.*?)\}\{(.*?)\}", r"((\1)/(\2))", formula)
    formula = re.sub(r"\d[a-z]+", lambda term: "*".join(term[0]), formula)
    return sympy.expand(
        parse_expr(formula, global_dict=NAMES, transformations=(*EXACT, implicit_multiplication))
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"£\( 0.10 \)", "1/10"),
        (r"Mei, who gets \( -\frac{2}{8} \)", "-1/4"),
        (r"\( y=12ab+x^{2} \)", "12*a*b + x**2"),
        (r"\( 25\pi^{2} \)", "25*pi**2"),
        (r"\( \sqrt{46} \) km", "sqrt(46)"),
        (r"\( 65^{\circ} \)", "65"),
    ],
)
def test_option_text_is_read_exactly(text, value):
    assert option_value(text) == sympy.sympify(value)


def test_sizes():
    assert len(BANK) >= 100
    assert len(TRAIN) >= 200
    assert TEST


@pytest.mark.parametrize(
    ("rows", "column"),
    [
        (TRAIN + TEST, "QuestionId"),
        (TRAIN + TEST, "QuestionText"),
        (BANK, "MisconceptionId"),
        (BANK, "MisconceptionName"),
        (SUBJECTS, "SubjectId"),
        (EXPLANATIONS, "MisconceptionId"),
    ],
)
def test_unique(rows, column):
    counts = Counter(row[column] for row in rows)
    assert [value for value, count in counts.items() if count > 1] == []


def test_labels_and_explanations_name_known_misconceptions():
    known = {row["MisconceptionId"] for row in BANK}
    assert {label for _, _, label in LABELS} <= known
    assert {row["MisconceptionId"] for row in EXPLANATIONS} <= known


def test_only_wrong_options_are_labelled():
    assert all(question["CorrectAnswer"] in set(LETTERS) for question in TRAIN + TEST)
    assert all(letter != question["CorrectAnswer"] for question, letter, _ in LABELS)


def test_a_split_by_construct_leaves_seen_and_unseen_labels():
    constructs = defaultdict(set)
    for question, _, label in LABELS:
        constructs[label].add(question["ConstructId"])
    shared = sum(len(constructs[label]) > 1 for _, _, label in LABELS)
    assert 0.35 <= shared / len(LABELS) <= 0.65


def test_subjects_form_a_tree_that_holds_every_question():
    subjects = {row["SubjectId"]: row for row in SUBJECTS}
    assert [row["Level"] for row in SUBJECTS if not row["ParentId"]] == ["0"]
    for row in SUBJECTS:
        if row["ParentId"]:
            assert int(subjects[row["ParentId"]]["Level"]) == int(row["Level"]) - 1
    for question in TRAIN + TEST:
        assert subjects[question["SubjectId"]]["Name"] == question["SubjectName"]


def test_options_differ_in_value():
    for question in TRAIN + TEST:
        texts = [question[f"Answer{letter}Text"] for letter in LETTERS]
        values = {text if option_value(text) is None else option_value(text) for text in texts}
        assert len(values) == len(LETTERS), (question["QuestionId"], texts)


def test_each_working_gives_its_option():
    questions = {question["QuestionId"]: question for question in TRAIN}
    mismatches = []
    for row in WORKINGS:
        text = questions[row["QuestionId"]][f"Answer{row['Option']}Text"]
        result = sympy.expand(parse_expr(row["Working"], global_dict=NAMES, transformations=EXACT))
        if result != option_value(text):
            mismatches.append((row, result, text))
    assert mismatches == []


def test_most_options_have_a_working():
    assert len(CHECKED) == len(WORKINGS)
    correct = sum((row["QuestionId"], row["CorrectAnswer"]) in CHECKED for row in TRAIN)
    labelled = sum((question["QuestionId"], letter) in CHECKED for question, letter, _ in LABELS)
    assert correct / len(TRAIN) >= 0.85
    assert labelled / len(LABELS) >= 0.85
