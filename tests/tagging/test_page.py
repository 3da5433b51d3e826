"""The review page, in a real browser."""

import re
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from fakes import ChatServer
from oracle import ranker
from projects import SAMPLE
from serving import request, running
from whywrong import Diagnoser
from whywrong.files import write_text

TEST = SAMPLE / "test.csv"
LONG = "QuestionText,CorrectAnswerText,WrongAnswerText"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `playwright install chromium` fetches."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def review(browser, lexical, tmp_path):
    """Starts a server and opens its page. No page may fail, or ask another host for anything."""
    faults, labels = [], tmp_path / "labels.csv"
    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context())

        def tab(server):
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
            page.on(
                "console", lambda said: "Security Policy" in said.text and faults.append(said.text)
            )
            page.goto(server.url)
            return page

        def serve(questions=TEST, *options, **settings):
            arguments = "review", questions, "--model", lexical, "--labels", labels, *options
            return stack.enter_context(running(*arguments, cwd=tmp_path, **settings))

        def saved(column="MisconceptionId"):
            return list(pd.read_csv(labels, dtype=str, keep_default_na=False)[column])

        yield SimpleNamespace(serve=serve, tab=tab, saved=saved, labels=labels, context=context)
    assert not faults


def at(page, number):
    expect(page.locator(".question")).to_contain_text(f"Question {number} of")
    expect(page.locator(".suggestion").first).to_be_visible()


def press(page, key, reviewed):
    page.keyboard.press(key)
    expect(page.locator("#counts")).to_have_text(re.compile(f"^{reviewed} of"))
    expect(page.get_by_text("Saving…")).to_have_count(0)


def ids(page):
    return page.locator(".suggestion .id").all_inner_texts()


def test_a_whole_review_by_keyboard(review, lexical):
    page = review.tab(review.serve())
    at(page, 1)
    expected = Diagnoser.load(lexical).tag(TEST, top=5)
    assert ids(page) == list(expected["MisconceptionId"][:5])
    expect(page.locator(".chance").first).to_have_text(f"{expected['Probability'][0]:.0%}")
    expect(page.locator(".example").first).to_contain_text("Example:")
    expect(page.locator(".answer math")).to_have_count(3)

    press(page, "Enter", 1)
    second = ids(page)[1]
    press(page, "2", 2)
    press(page, "n", 3)
    at(page, 2)
    assert review.saved() == [expected["MisconceptionId"][0], second, "none"]

    page.keyboard.press("/")
    page.keyboard.type("missing KNOWN angles")
    expect(page.get_by_role("option", selected=True, name="known angles")).to_be_visible()
    press(page, "Enter", 4)
    page.keyboard.press("/")
    page.keyboard.type("Adds <b and> sides")
    expect(page.locator(".add")).to_contain_text("Adds <b and> sides")
    page.keyboard.press("ArrowUp")
    press(page, "Enter", 5)
    assert (review.saved()[3], review.saved("MisconceptionName")[4]) == ("1", "Adds <b and> sides")

    page.keyboard.press("s")
    at(page, 3)
    page.keyboard.press("ArrowLeft")
    at(page, 2)
    page.reload()
    at(page, 2)
    press(page, "u", 4)
    press(page, "u", 3)
    press(page, "u", 2)
    at(page, 1)
    page.keyboard.press("ArrowUp")
    page.keyboard.press("n")
    expect(page.locator(".confirmed").last).to_contain_text("No misconception")
    assert review.saved()[1:] == ["none"]
    press(page, "c", 1)

    with page.expect_download() as download:
        page.keyboard.press("e")
    assert download.value.suggested_filename == "test-tagged.csv"
    own, tagged = (pd.read_csv(path, dtype=str) for path in (TEST, download.value.path()))
    pd.testing.assert_frame_equal(tagged[own.columns], own)
    assert list(tagged["MisconceptionAId"].dropna()) == review.saved()


def test_verdicts_survive_fast_keys_two_tabs_and_a_kill(review):
    server = review.serve()
    one, other = review.tab(server), review.tab(server)
    for page in (one, other):
        at(page, 1)
    other.evaluate("addEventListener('focus', (event) => event.stopImmediatePropagation(), true)")
    # The fourth key comes before the next question is shown, so it must do nothing.
    one.evaluate(
        "[...'nnnn'].map((key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    at(one, 2)
    other.keyboard.press("1")
    expect(other.locator("#alert")).to_contain_text("changed elsewhere")
    expect(other.locator(".confirmed")).to_have_count(3)
    assert review.saved() == ["none"] * 3

    server.process.kill()
    server.process.wait()
    one.keyboard.press("n")
    expect(one.locator("#alert")).to_contain_text("does not answer")
    expect(one.locator("#counts")).to_contain_text("3 of 18")
    review.serve(port=server.port)
    one.locator(".suggestion").first.dblclick(delay=60)
    press(one, "ArrowRight", 4)
    at(one, 3)
    assert review.saved("Option") == ["A", "B", "C", "B"]


def test_filters_the_least_certain_first_and_accepting_many(review, lexical):
    page = review.tab(review.serve())
    at(page, 1)
    expect(page.locator("#ranking")).to_be_empty()
    first = Diagnoser.load(lexical).tag(TEST, top=1)
    for key in ("f", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    at(page, first["Probability"].idxmin() // 3 + 1)
    page.select_option("[name=subject]", "Fractions")
    at(page, 4)
    page.select_option("[name=subject]", "")
    page.locator("[name=text]").press_sequentially("median LEAVES")
    at(page, 3)
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    page.get_by_role("button", name="Show the skipped ones").click()
    at(page, 3)
    page.fill("[name=text]", "")
    page.select_option("[name=status]", "all")
    at(page, 1)

    page.get_by_role("button", name="Accept above").click()
    page.fill("#bulk-least", "50")
    above = first[first["Probability"] >= 0.5]
    expect(page.locator("#bulk-count")).to_contain_text(f"That is {len(above)} of 18")
    assert 0 < len(above) < 18
    press(page, "Enter", len(above))
    assert review.saved() == list(above["MisconceptionId"])
    changed = pd.read_csv(review.labels, dtype=str)
    changed.loc[0, "MisconceptionId"] = "none"
    changed.to_csv(review.labels, index=False)
    press(page, "u", 1)
    expect(page.locator("#status")).to_contain_text("but not 1 that changed elsewhere")
    assert review.saved() == ["none"]


def test_a_verdict_teaches_the_next_question_and_settles_a_conflict(review, lexical, tmp_path):
    rows = ["Expand 6(c + 4) fully,6c+24,6c+4", "Expand 3(c + 5) fully,3c+15,3c+5"]
    write_text(tmp_path / "q.csv", "\n".join([LONG, *rows]))
    write_text(tmp_path / "team.csv", f"{LONG},MisconceptionId\n{rows[0]},1\n{rows[0]},3")
    page = review.tab(review.serve(tmp_path / "q.csv", "--labels", tmp_path / "team.csv"))
    at(page, 1)
    expect(page.locator(".note")).to_contain_text("team.csv, row 3 says")
    page.keyboard.press("/")
    page.keyboard.type("2")
    expect(page.get_by_role("option", selected=True, name="percentage change")).to_be_visible()
    press(page, "Enter", 1)
    at(page, 2)
    expect(page.locator(".example").first).to_contain_text("Expand 6(c + 4) fully")
    found = Diagnoser.load(lexical, labels=[review.labels, tmp_path / "team.csv"]).tag(
        tmp_path / "q.csv", top=5
    )
    assert list(found["MisconceptionId"]) == ["2", *ids(page)]
    assert ids(page)[0] == "2"
    press(page, "Enter", 2)
    expect(page.locator(".empty")).to_contain_text("Every wrong answer has a verdict")


def test_text_stays_text_and_a_narrow_window_holds_it(review, tmp_path):
    markup = "&lt;img src=x onerror=alert(1)&gt;"
    table = r"\begin{tabular}{cc} " + markup + r" & $\frac{1}{2}$ \end{tabular}"
    question = rf"{markup} \(\text{{{markup}}} \href{{javascript:x}}{{y}}\) ![A kite](http://a.invalid/k.png) {table} "
    write_text(
        tmp_path / "q.csv", f"SubjectName,{LONG}\n{markup},{question}{'w' * 200},{markup},2{markup}"
    )
    page = review.tab(review.serve(tmp_path / "q.csv"))
    page.set_viewport_size({"width": 340, "height": 640})
    at(page, 1)
    for part in (".stem", ".stem td >> nth=0", ".question h2", ".answer", ".correct"):
        expect(page.locator(part)).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".stem td mfrac")).to_have_count(1)
    expect(page.locator("main img, main a, main [href]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.locator(".suggestion").last.click()
    expect(page.locator("#counts")).to_contain_text("1 of 1")


def test_another_website_can_neither_read_nor_write(review):
    server = review.serve()
    key = request(server, "/api/questions/0")[1]["question"]["answers"][0]["key"]
    edits = {"edits": [{"answer": key, "label": "1", "was": ""}]}
    page = review.context.new_page()
    with ChatServer(None) as site:
        page.goto(site.url)  # Its error page, from another port of this machine.
        outcomes = page.evaluate(
            """async ([url, edits]) => {
              const post = { method: "POST", body: JSON.stringify(edits) };
              const tries = await Promise.allSettled([
                fetch(`${url}/api/questions/0`),
                fetch(`${url}/api/verdicts`, { ...post, mode: "no-cors" }),
                fetch(`${url}/api/verdicts`, { ...post, headers: { "Content-Type": "application/json" } }),
              ]);
              const frame = Object.assign(document.createElement("iframe"), { src: url });
              await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
              return tries.map((each) => each.status);
            }""",
            [server.url, edits],
        )
    assert outcomes == ["rejected"] * 3
    assert page.frames[1].locator("#main").count() == 0
    assert request(server, "/api/export", Host="site.example")[0] == 403
    assert review.saved() == []
    edits["edits"][0]["label"] = "no such label"
    assert request(server, "/api/verdicts", edits) == (
        422,
        {"detail": "label: the bank has no such id or name"},
    )


def test_a_token_and_a_strong_models_account_after_a_retry(review, server, tmp_path):
    server.answer = lambda body: (401, {"error": {"message": "No key"}})
    variables = {"WHYWRONG_TOKEN": "a-token-for-the-test", "WHYWRONG_CACHE": str(tmp_path)}
    page = review.tab(review.serve(TEST, "--llm", "strong", "--base-url", server.url, **variables))
    for token in ("wrong", variables["WHYWRONG_TOKEN"]):
        expect(page.locator("#token")).to_be_visible()
        expect(page.locator("#token")).to_be_empty()
        assert "expression" not in page.content()
        page.fill("#token", token)
        page.keyboard.press("Enter")
    expect(page.get_by_text("Ranking has stopped")).to_be_visible()
    server.answer = ranker(lambda asked: {})
    page.get_by_role("button", name="Try again").click()
    at(page, 1)
    expect(page.locator(".account")).to_contain_text("Gave $30c$")
    page.keyboard.press("/")
    expect(page.locator(".add")).to_contain_text("=Something new")
