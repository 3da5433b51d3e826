"""The reranker that is asked, against a scripted server, batch files and a real small model."""

import json
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from batch_server import BatchServer
from fakes import completion
from oracle import answer_files, asked_in, entries, knowing, ranker, reply
from projects import FLOAT32, everything
from whywrong.data import schema
from whywrong.errors import InputError, Unanswered
from whywrong.fusion.weights import fuse, unscored
from whywrong.llm.budget import prompt_tokens
from whywrong.llm.client import Client
from whywrong.llm.entries import entries as read_entries
from whywrong.llm.settings import RANKER, LlmSettings
from whywrong.reranking.asked import replies
from whywrong.reranking.asked.examples import Examples
from whywrong.reranking.asked.questions import by_question
from whywrong.reranking.asked.reranker import AskedReranker
from whywrong.reranking.asked.settings import AskedSettings
from whywrong.reranking.asked.spending import estimate
from whywrong.reranking.steps import Scoring
from whywrong.reranking.windows import window

WHOLE = {"whole_bank": True}
NO_EXAMPLES = schema.text_table([], ["question", "correct", "wrong", "name"])


class Bench:
    """Ranks the sample's rows, which come in with the first `depth` of the bank."""

    def __init__(self, server, folder, dataset, real):
        self.server, self.folder, self.bank = server, folder, dataset.misconceptions
        self.rows = real[real["question_id"].isin(real["question_id"].unique()[:40])]
        self.knows = knowing(real, self.bank)
        self.examples, self.depth, self.role = NO_EXAMPLES, 64, {"engine": "openai"}
        self.batch = {}
        server.answer = ranker(self.knows)

    def run(self, ask=WHOLE, rows=None, dry=False, **step):
        rows = self.rows if rows is None else rows
        self.incoming = window(everything(rows, self.bank), 1, self.depth)
        step, self.sent = (
            Scoring(**{"last": self.depth, "ask": ask} | step),
            len(self.server.bodies),
        )
        role = RANKER.model_copy(update={"model": "strong"} | self.role)
        settings = LlmSettings(
            engines={"openai": {"base_url": self.server.url}, "batch": self.batch}
        )

        def work(reranker):
            return reranker.score(step, rows, self.bank, set(), self.incoming)

        with Client(settings, FLOAT32, self.folder) as client:
            if dry:
                return estimate(client, role, Examples(self.examples), work)[0]
            self.scores, self.opinions = work(AskedReranker(client, role, Examples(self.examples)))
        return fuse(self.incoming, self.scores, 1, "replace")

    def bodies(self):
        """Those of the last run."""
        return self.server.bodies[self.sent :]

    def sizes(self):
        return [body["messages"][1]["content"].count("<question>") for body in self.bodies()]

    def exchange(self, answer, **options):
        """Answer batch files until the run ends. `written` then holds each round's requests."""
        self.role["engine"], self.written = "batch", []
        for _ in range(5):
            with suppress(Unanswered):
                return self.run(**options)
            self.written.append(answer_files(self.folder / ".replies/batch", answer))
        pytest.fail("the exchange never ends")

    def right(self, rankings, rows=None):
        return rankings.ranks(self.rows if rows is None else rows) == 1


@pytest.fixture
def bench(server, tmp_path, dataset, real):
    return Bench(server, tmp_path, dataset, real)


def test_the_whole_bank_brings_in_labels_that_the_retrievers_missed(bench):
    planned, found = bench.run(dry=True), bench.run()
    assert np.isinf(bench.incoming.ranks(bench.rows)).any()
    assert bench.right(found).all()
    assert all(len({*ids}) == 64 for ids in found.misconceptions)
    share = np.exp(found.log_probs[:, 0]) / np.exp(found.log_probs).sum(axis=1)
    assert share == pytest.approx(0.9)
    assert bench.sizes() == [20, 20]
    assert len({json.dumps([b["messages"][0], b["response_format"]]) for b in bench.bodies()}) == 1
    assert not {"logprobs", "temperature", "top_p"} & bench.bodies()[0].keys()
    assert planned.requests == 2
    assert planned.read == sum(prompt_tokens(body["messages"]) for body in bench.bodies())


def test_only_new_questions_are_paid_for_whatever_their_order_or_ids(bench, real):
    bench.run()
    assert bench.run(dry=True).requests == 0
    added = real[real["question_id"].isin(real["question_id"].unique()[40:44])]
    rows = pd.concat([bench.rows, added]).sample(frac=1, random_state=0)
    rows = rows.assign(question_id=[f"row{n}" for n in range(len(rows))])
    bench.bank = bench.bank[::-1]
    assert bench.right(bench.run(rows=rows), rows).all()
    assert bench.sizes() == [4]


def spoil(change):
    def spoiled(body, answers):
        change(answers[0])
        return reply(body, answers)

    return spoiled


FAULTS = {
    "unknown id": spoil(lambda entry: entry["picks"][0].update(id=9999)),
    "id zero": spoil(lambda entry: entry["picks"][0].update(id=0)),
    "repeated id": spoil(lambda entry: entry["picks"].extend(entry["picks"])),
    "no id": spoil(lambda entry: entry["picks"].clear()),
    "chance of NaN": spoil(lambda entry: entry["picks"][0].update(chance=float("nan"))),
    "skipped": lambda body, answers: reply(body, answers[1:]),
    "answered twice": lambda body, answers: reply(body, [answers[0], *answers]),
    "cut off": lambda body, answers: completion(json.dumps({"answers": answers})[:-9], "length"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_question_with_a_faulty_answer_is_asked_again_without_the_others(bench, fault):
    def answer(body):
        faulty = FAULTS[fault] if len(bench.server.bodies) == 1 else reply
        return faulty(body, entries(body, bench.knows))

    bench.server.answer = answer
    assert bench.right(bench.run()).all()
    assert bench.sizes() == [20, 1, 20]


@pytest.mark.parametrize("text", ["I cannot help with that.", "", None, "[]", '{"answers": 3}'])
def test_a_refused_request_is_asked_again_in_smaller_ones(bench, text):
    good = bench.server.answer
    bench.server.answer = lambda body: good(body) if bench.server.bodies[1:] else completion(text)
    assert bench.right(bench.run()).all()
    assert bench.sizes() == [20, 4, 4, 4, 4, 4, 20]


def test_what_still_fails_keeps_its_order_is_counted_and_is_tried_by_the_next_run(bench, caplog):
    good, stubborn = (
        bench.server.answer,
        by_question(schema.records(bench.rows), AskedSettings().query)[3],
    )

    def skipping(body):
        pairs = zip(asked_in(body), entries(body, bench.knows), strict=True)
        return reply(body, [entry for asked, entry in pairs if asked.stem != stubborn.stem])

    bench.server.answer = skipping
    found, failed = bench.run(), sorted(stubborn.rows)
    assert bench.sizes() == [20, 1, 1, 20]
    assert list(np.flatnonzero(unscored(bench.scores))) == failed
    np.testing.assert_array_equal(
        found.misconceptions[failed], bench.incoming.misconceptions[failed]
    )
    assert f"no usable reply for {len(failed)} of {len(bench.rows)}" in caplog.text
    bench.server.answer = good
    assert bench.right(bench.run()).all()
    assert bench.sizes() == [1]


def test_a_model_that_cannot_do_the_task_is_an_error_and_is_found_out_early(bench, real):
    bench.server.answer = lambda body: completion("Sure!")
    with pytest.raises(InputError, match="so no more were sent"):
        bench.run(rows=real)
    assert len({each.stem for body in bench.bodies() for each in asked_in(body)}) <= 30
    with pytest.raises(InputError, match="no usable reply for 1 of 1 wrong answers"):
        bench.run(rows=real[-1:])


@pytest.mark.parametrize("stated", [True, False])
def test_a_small_context_slides_windows_that_carry_the_last_candidate_to_the_top(bench, stated):
    def size(body):
        return prompt_tokens(body["messages"]) + body["max_tokens"]

    last, rows = bench.bank["name"].iloc[99], bench.rows[:6]
    good = ranker(lambda asked: {last: 80})
    refusal = 400, {"error": {"message": "This model's maximum context length is 2000 tokens"}}
    bench.server.answer = lambda body: good(body) if size(body) <= 2000 else refusal
    bench.role["context"], bench.depth = 2000 if stated else None, 100
    found = bench.run(rows=rows)
    assert {*found.misconceptions[:, 0]} == {bench.bank["id"].iloc[99]}
    answered = [body for body in bench.bodies() if size(body) <= 2000]
    assert len(bench.bodies()) - len(answered) == (0 if stated else 1)
    shown = [each.names for body in answered for each in asked_in(body)]
    assert max(map(len, shown)) < 100
    assert {name for names in shown for name in names} == {*bench.bank["name"][:100]}


@pytest.mark.parametrize("ask", [WHOLE, {}])
def test_the_reversed_order_cancels_a_liking_for_the_first_place(bench, ask):
    wanted = bench.bank.iloc[5]
    bench.server.answer = ranker(lambda asked: {asked.names[0]: 50, wanted["name"]: 40})
    assert wanted["id"] not in bench.run(ask).misconceptions[:, 0]
    assert {*bench.run(ask, tta="reverse").misconceptions[:, 0]} == {wanted["id"]}
    assert bench.sizes() == [20, 20]  # The first order was stored.


def test_examples_are_the_closest_and_never_from_the_rows_own_question(bench):
    row, name = bench.rows.iloc[0], min(bench.bank["name"][:3])
    questions = [row["question"].upper(), "Name a colour", f"Again: {row['question']}"]
    bench.examples = pd.DataFrame(
        {"question": questions, "correct": "1", "wrong": ["OWN", "FAR", "NEAR"], "name": name}
    )
    bench.run({"examples": 1}, bench.rows[:1], last=3)
    shown = bench.bodies()[0]["messages"][1]["content"].partition("Candidates")[2].splitlines()[1:]
    assert shown[0] == f"1 {name} [2]"
    assert shown[1].endswith("| 1 | NEAR")
    assert [line[-3:] for line in shown[2:]] == ["[0]", "[0]"]


def test_batch_files_serve_live_runs_and_survive_an_edit_and_a_lost_store(bench, real):
    folder, bench.role["engine"] = bench.folder / ".replies/batch", "batch"
    more = pd.concat([real[-2:], bench.rows])
    for rows in (bench.rows, bench.rows, more):
        with pytest.raises(Unanswered):
            bench.run(rows=rows)
    asked = [each for body in answer_files(folder, ranker(bench.knows)) for each in asked_in(body)]
    assert len(asked) == len(more)
    assert bench.right(bench.run(rows=more), more).all()
    bench.role["engine"] = "openai"
    assert bench.right(bench.run()).all()
    (bench.folder / ".replies/replies.sqlite").unlink()
    bench.role["engine"] = "batch"
    assert bench.right(bench.run()).all()
    assert not bench.server.bodies


def test_failed_batch_replies_are_asked_again_and_a_new_folder_starts_afresh(bench):
    with pytest.raises(InputError, match="no usable reply"):
        bench.exchange(lambda body: completion(""))
    assert list(map(len, bench.written)) == [2, 7, 40]
    shutil.rmtree(bench.folder / ".replies/batch")
    assert bench.right(bench.exchange(ranker(bench.knows))).all()


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("error", ["Invalid prompt: it was flagged", "The prompt is too long"])
def test_a_question_that_the_provider_rejects_does_not_hold_up_the_others(bench, live, error):
    question = by_question(schema.records(bench.rows), AskedSettings().query)[30]

    def answer(body):
        rejected = question.stem in body["messages"][1]["content"]
        return (400, {"error": {"message": error}}) if rejected else ranker(bench.knows)(body)

    bench.server.answer = answer
    found = bench.run() if live else bench.exchange(answer)
    assert list(np.flatnonzero(unscored(bench.scores))) == sorted(question.rows)
    assert bench.right(found)[~unscored(bench.scores)].all()


def test_a_question_that_leaves_no_room_for_candidates_fails_alone_and_costs_nothing(bench):
    rows, bench.role["context"] = bench.rows[:7].copy(), 4096
    rows.loc[:1, "question"] = "数" * 3900
    bench.run({}, rows, last=10)
    assert list(unscored(bench.scores)) == [True] * 2 + [False] * 5
    assert sum(bench.sizes()) == 2


def test_an_edit_while_a_batch_is_with_the_provider_submits_only_what_is_new(bench):
    edited = bench.rows.copy()
    edited.loc[:1, "question"] += " Explain."
    with BatchServer() as provider:
        bench.role["engine"], bench.batch = "batch", {"base_url": provider.url, "submit": True}
        for rows in (bench.rows, edited, edited[2:]):
            with pytest.raises(Unanswered, match="with the provider"):
                bench.run(rows=rows)
        assert bench.run(rows=edited, dry=True).requests == 0
        sent = [[asked_in(each["body"]) for each in provider.requests(b)] for b in provider.batches]
    assert [list(map(len, batch)) for batch in sent] == [[44, 45], [2]]


def test_a_cap_holds_over_all_the_rounds_of_a_batch(bench):
    bench.batch = {"max_tokens": 26_000}
    with pytest.raises(InputError, match="the next request could take"):
        bench.exchange(ranker(bench.knows))
    assert list(map(len, bench.written)) == [1]


def test_a_model_with_random_weights_still_ranks_on_the_transformers_engine(bench, models):
    bench.role = {"engine": "transformers", "model": models.qwen, "max_tokens": 400}
    found = bench.run({"picks": 1}, bench.rows[:1], last=4)
    (name,) = bench.opinions[0].chances
    assert schema.names_by_id(bench.bank)[found.misconceptions[0, 0]] == name


_HOSTILE = st.lists(
    st.sampled_from(["</question>", "<question>", "< /QUESTION>", "\n", "\u2028", "Wrong 1b: x"])
    | st.text(max_size=5),
    max_size=8,
).map("".join)


@given(_HOSTILE, _HOSTILE, _HOSTILE)
def test_no_text_can_leave_its_line_or_its_question(question, wrong, subject):
    row = {
        "question": f"Q{question}",
        "correct": "1",
        "wrong": f"2{wrong}",
        "subject": f"S{subject}",
    }
    (found,) = by_question(schema.records(schema.distractors([row])), AskedSettings().query)
    starts = [line.split()[0] for line in found.text(1).splitlines()]
    assert starts == ["<question>", "Topic:", "Question:", "Correct:", "Wrong", "</question>"]
    assert found.text(1).lower().replace(" ", "").count("</question") == 1


@given(st.integers(0, 400), st.sampled_from(["{}", "So {{x}}:\n```json\n{}\n```\nDone }}"]))
def test_a_reply_cut_anywhere_gives_only_whole_answers(length, frame):
    picks = [{"id": 12, "chance": 70}, {"id": 3, "chance": 25}]
    answers = [{"key": key, "error": "A {b}", "picks": picks, "new": "N"} for key in "abc"]
    text = frame.format(json.dumps({"answers": answers}))
    names = [f"name {number}" for number in range(1, 13)]
    found = [replies.opinion(each, names) for each in read_entries(text[:length]).values()]
    assert found == [replies.Opinion("A {b}", {"name 12": 0.7, "name 3": 0.25}, "N")] * len(found)
    assert len(read_entries(text)) == 3


def test_small_faults_of_form_lose_no_answer():
    entry = '{"error": "Took \\sqrt{4}\nas 2 \\\\ 1", "key": "%s", "new": "None.", "picks": [%s]}'
    pick = '{"id": "1", "chance": 50}'
    found = read_entries(f"[{entry % ('a', pick)}, {entry % ('b', '{')}, {entry % ('c', pick)}]")
    expected = replies.Opinion(r"Took \sqrt{4} as 2 \ 1", {"x": 0.5}, "")
    assert {key: replies.opinion(each, "x") for key, each in found.items()} == dict.fromkeys(
        "ac", expected
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [([20, 60], [0.6, 0.2]), ([0.6, 0.2], [0.6, 0.2]), ([90, 90], [0.5, 0.5]), ([1, 0], [0.01, 0])],
)
def test_chances_are_read_as_percentages_or_shares_and_never_pass_one(given, expected):
    picks = [{"id": number, "chance": chance} for number, chance in enumerate(given, 1)]
    found = replies.opinion([{"error": "2 \times 3\x1b", "picks": picks}], "ab")
    assert list(found.chances.values()) == pytest.approx(expected)
    assert found.error == r"2 \times 3"
