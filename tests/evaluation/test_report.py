"""The report's figures, its maths, and that users' text stays text in it."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whywrong.data import schema
from whywrong.data.metrics import first_guesses, measure, untrained_scores
from whywrong.data.rankings import Rankings
from whywrong.evaluation.maths import with_maths
from whywrong.evaluation.report import render_report

ATTACKS = [
    "<script>alert(1)</script>",
    r"\( \text{<script>alert(1)</script>} \)",
    r"\( \href{javascript:alert(1)}{x} \)",
    r'\( \style{" onclick="alert(1)}{x} \)',
    "![<img src=x onerror=alert(1)>](http://localhost/x.png)",
    r"\( \frac{<img src=x> \)",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.text += " "

    def handle_data(self, data):
        self.text += data


def report(text):
    bank = schema.misconceptions(
        [{"id": "a", "name": f"Adds {text}"}, {"id": "b", "name": "Halves"}]
    )
    cells = {"question": text, "correct": text, "wrong": text}
    rows = schema.distractors(
        cells | {"id": str(n), "question_id": str(n), "label": label, "subject": subject}
        for n, (label, subject) in enumerate([("a", "Area"), ("b", "Area"), ("b", text)])
    )
    ids = np.array([["a", "b"]] * 3, dtype=object)
    rankings = Rankings(rows["id"].to_numpy(object), ids, np.log([[0.7, 0.3]] * 3))
    scores = measure(rankings, rows, {"a"})
    summary = scores | {"split": "validation", "rows": 3} | first_guesses(rankings, rows)
    summary |= untrained_scores(replace(rankings, misconceptions=ids[:, ::-1]), rows)
    return Page(render_report(summary, {"ensemble": scores}, rankings, rows, {"a"}, bank))


def test_the_figures_match_a_hand_calculation():
    text = re.sub(r"\s+", " ", report("x").text)
    assert "ensemble 0.667 1.000 0.500 1.000" in text
    assert re.search(r"Trained 0.667 0.333 \(0.06. to 0.792\) 1.000 \(0.43. to 1.000\) –", text)
    assert "Untrained 0.833 0.667 (0.208 to 0.93" in text
    assert "Area 0.750 1.000 0.500 2" in text
    assert "Halves Adds x 2" in text


@pytest.mark.parametrize("attack", ATTACKS)
def test_users_text_does_nothing_and_nothing_is_fetched(attack):
    page = report(attack)
    assert not page.tags & {"script", "img", "a", "link", "iframe"}
    assert not page.attributes & {"href", "src", "onclick", "onerror"}


def test_latex_becomes_mathml_and_keeps_its_signs():
    page = Page(with_maths(r"Is \( \frac{1}{2} < x \text{ cm} \) when 3 < 4?"))
    assert "mfrac" in page.tags
    assert "".join(page.text.split()) == "Is12<xcmwhen3<4?"


@given(
    st.lists(
        st.sampled_from([r"\(", r"\)", r"\frac", r"\text", "{", "}", "<b>", "^", "&", r"\left"])
    )
)
def test_any_latex_renders_as_maths_or_as_text(pieces):
    assert all(
        tag.startswith("m") for tag in Page(with_maths(r"\(" + "".join(pieces) + r"\)")).tags
    )
