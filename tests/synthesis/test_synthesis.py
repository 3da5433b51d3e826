"""Explanations, rationales, generations and the judge, with a scripted server as the model."""

import json
import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes import ROLE, completion, server_client, tutor
from projects import FLOAT32, SAMPLE, base_params, job
from whywrong.backends.settings import Training
from whywrong.data import schema
from whywrong.data.rankings import Rankings
from whywrong.data.reading.folder import read_folder
from whywrong.data.synthetic import COLUMNS, Pool
from whywrong.data.text import cases, plain
from whywrong.llm.client import Client
from whywrong.llm.settings import LlmSettings
from whywrong.synthesis.answers import equal_answers
from whywrong.synthesis.explanations import explain
from whywrong.synthesis.generation import QuestionGenerator, Sources
from whywrong.synthesis.judge_check import measure_judge
from whywrong.synthesis.merging import merge_names
from whywrong.synthesis.rationales import add_rationales
from whywrong.synthesis.seeding import choose_seeds, confused_clusters
from whywrong.synthesis.settings import (
    Curation,
    Distillation,
    Generation,
    Judging,
    Solving,
    Writing,
)
from whywrong.synthesis.student import teach, train_student
from whywrong.training.examples import TrainingData

CURATION = Curation()


@pytest.fixture
def client(server, tmp_path):
    with server_client(server, tmp_path) as opened:
        yield opened


@pytest.fixture
def sources(dataset, real):
    return Sources(dataset.misconceptions, real[:300], real[320:], Pool(), [])


def generation(**changes):
    return Generation(**base_params("generations.generation1", **changes))


def judging(**changes):
    return Judging(**changes)


def generate(client, sources, settings, **changes):
    return QuestionGenerator(
        client, ROLE, ROLE, ROLE, ROLE, judging(**changes), CURATION, Writing(), Solving()
    ).generate("new", settings, sources)


def fields(body):
    return (
        list(body["response_format"]["json_schema"]["schema"]["properties"])
        if "response_format" in body
        else []
    )


def task(body):
    return body["messages"][-1]["content"]


@pytest.mark.parametrize(("limit", "written"), [(0, 0), (2, 2), (None, 6)])
def test_only_missing_explanations_are_written_up_to_the_limit(
    client, server, dataset, limit, written
):
    before = dataset.misconceptions["explanation"]
    after = explain(client, ROLE, dataset.misconceptions, limit)["explanation"]
    assert list(after[before != ""]) == list(before[before != ""])
    assert [len(cases(text)) for text in after[after != before]] == [3] * written
    assert len(server.bodies) == written


def test_a_rationale_is_written_without_the_label(client, server, real):
    rows = schema.records(real[:5])
    rows[0]["summary"] = "Imported"
    add_rationales(client, ROLE, rows, None)
    assert [row["summary"][:8] for row in rows] == ["Imported", *["misunder"] * 4]
    add_rationales(client, ROLE, schema.records(real[1:5].assign(label="1")), None)
    assert len(server.bodies) == 4  # Under other labels the prompts are the same.


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        ("2/4", r"\( \frac{1}{2} \)", True),
        ("1 1/2", "1.5", True),
        ("50%", "0.5", True),
        ("2(x + 1)", "2x+2", True),
        ("√8", "2√2", True),
        ("1,000", "1000", True),
        ("£4.50", "4.5", True),
        ("12 cm", "12", True),
        ("x = 3", "x=3", True),
        ("Only Tom", "only tom.", True),
        ("√(16 + 36) = √52 = 2√13", "2√13 cm", True),
        ("4 × 36 = 144", "144", True),
        ("x = 1, x = 2", "x = 3, x = 2", False),
        ("x^2 = 4", "x = 4", False),
        ("9%", "9", False),
        ("12 cm^2", "12 cm", False),
        ("3 x", "3", False),
        ("0.0000001", "0.0000002", False),
        ("x^12", "x^1 × 2", False),
        ("ABC", "BCA", False),
        ("(2, 3)", "(3, 2)", False),
        ("2:3", "3:2", False),
        ("x < 3", "x ≤ 3", False),
        ("}{", "][", False),
        ("6 cm", "6°", False),
        ("£5", "$5", False),
        ("1, 2, 3", "3, 2, 1", False),
        ("2:4", "1:2", False),
        ("x=1 and y=2", "x=2 and y=2", False),
        (r"2\frac{1}{2}", r"\frac{21}{2}", False),
    ],
)
def test_answers_are_compared_as_mathematics(first, second, equal):
    assert equal_answers(first, second) == equal


@pytest.mark.parametrize(
    ("task", "first", "second"),
    [
        ("Simplify 12/16", "3/4", "6/8"),
        ("Work out 1/4 + 1/4. Does not cancel a fraction down", "1/2", "2/4"),
        ("Factorise 4x + 8", "4(x+2)", "2(2x+4)"),
        ("Write 3500 in standard form", "3.5 × 10^3", "35 × 10^2"),
        ("Which calculation gives the total?", "4 + 9", "6 + 7"),
        ("What is the area? Leaves out the units", "15 m^2", "15"),
    ],
)
def test_equal_values_differ_where_their_form_is_the_task(task, first, second):
    assert equal_answers(first, second, "Work it out")
    assert not equal_answers(first, second, task)
    assert equal_answers(first, f" {first}", task)


@given(st.integers(1, 99), st.integers(1, 99), st.integers(2, 9))
def test_equivalent_fractions_are_equal_and_their_neighbours_are_not(top, bottom, factor):
    assert equal_answers(f"{top}/{bottom}", f"{top * factor}/{bottom * factor}")
    assert not equal_answers(f"{top}/{bottom}", f"{top * factor + 1}/{bottom * factor}")


def test_each_strategy_chooses_its_own_seeds(dataset, real):
    bank, train = dataset.misconceptions, real[:200]
    seen = set(train["label"])
    unseen = next(key for key in bank["id"] if key not in seen)
    earlier = schema.distractors({"id": q, "question": q, "label": unseen} for q in ("e1", "e2"))

    def seeds(strategy, **changes):
        found = choose_seeds(
            generation(strategy=strategy, targets=None, **changes),
            Writing(),
            bank,
            train,
            earlier,
            [[unseen, "1"]],
        )
        return {seed.targets[0]: seed.examples for seed in found}

    plain_seeds = seeds("random")
    assert set(plain_seeds) == set(bank["id"])
    assert all(
        len(rows) == 3 and {row["source"] for row in rows} == {"real"}
        for rows in plain_seeds.values()
    )
    assert [row["label"] == unseen for row in seeds("shared")[unseen]] == [False, True, True]
    harder = seeds("harder")
    assert unseen in harder
    assert all([row["label"] for row in rows] == [key, key] for key, rows in harder.items())
    many = seeds("unseen", examples=50)
    assert set(many) == set(bank["id"]) - seen
    assert len({row["question"] for row in many[unseen]}) == 50
    assert list(seeds("grouped", clusters="dense")) == [unseen]


def test_every_candidate_is_accepted_or_kept_with_its_reason(client, server, sources):
    questions = {
        "": "unwritten",
        plain(sources.real["question"][0]).upper(): "duplicate",
        "Now: " + plain(max(sources.held_out["question"], key=len)): "near_copy",
        "Is this unsolvable?": "unsolved",
        "Are both answers the same?": "equal_answers",
        "Is this vague?": "judged_low",
        "Is this good?": "",
        "Is this good": "duplicate",
    }
    unwritten = list(questions)

    def answer(body):
        if fields(body) == ["question"]:
            return completion(json.dumps({"question": unwritten.pop(0)}))
        if fields(body) == ["working", "answer"]:
            wrong = "Misconception" in task(body)
            value = ("2/4" if "same" in task(body) else "7") if wrong else "0.5"
            return completion(
                json.dumps({"working": "w", "answer": value}),
                "length" if "unsolvable" in task(body) else "stop",
            )
        if fields(body) == ["check", "score"]:
            return completion(
                json.dumps({"check": "c", "score": 2 if "vague" in task(body) else 3})
            )
        return tutor(body)

    server.answer = answer
    client.settings.engines["openai"] = client.settings.engines["openai"].model_copy(
        update={"concurrency": 1}
    )
    funnel, pool = generate(
        client, sources, generation(targets=4, rationales=True), mode="reasoned"
    )
    assert list(pool.rows["reason"]) == list(questions.values())
    (row,) = schema.records(pool.accepted)
    assert (row["question"], row["correct"], row["wrong"], row["source"]) == (
        "Is this good?",
        "0.5",
        "7",
        "new",
    )
    assert all(row[column] for column in ("construct", "subject", "rationale"))
    assert funnel.metrics(sources.bank) == {
        "candidates": 8, "unwritten": 1, "duplicate": 2, "near_copy": 1, "unsolved": 1,
        "equal_answers": 1, "judged_low": 1, "accepted": 1,
        "bank_coverage": round(1 / len(sources.bank), 4),
    }  # fmt: skip


@pytest.mark.parametrize("strategy", ["random", "shared", "harder", "unseen"])
def test_changing_the_threshold_asks_for_nothing_again(client, server, sources, strategy):
    settings = generation(strategy=strategy, targets=40, questions=1)
    _, strict = generate(client, sources, settings, threshold=4)
    asked = len(server.bodies)
    _, lenient = generate(client, sources, settings, threshold=1)
    assert set() < set(strict.accepted["id"]) < set(lenient.accepted["id"])
    assert len(server.bodies) == asked


def test_a_rerun_counts_the_same_tokens(server, tmp_path, sources):
    costs = []
    for _ in range(2):
        with server_client(server, tmp_path) as client:
            generate(client, sources, generation(targets=2))
        costs.append(client.cost)
    assert costs[0] == costs[1]
    assert costs[0].written == 100 * len(server.bodies) > 0


def test_a_generation_that_yields_nothing_is_an_empty_set(client, server, sources, tmp_path):
    server.answer = lambda body: completion("Sure!")
    funnel, pool = generate(client, sources, generation())
    pool.write(tmp_path / "set")
    assert funnel.metrics(sources.bank)["unwritten"] == 12
    assert Pool.read(tmp_path / "set").accepted.empty


def test_clusters_follow_what_is_ranked_together():
    lists = np.array(
        [list("abc"), list("abc"), list("xyz"), list("xyz"), list("axb")], dtype=object
    )
    clusters = confused_clusters(Rankings(np.arange(5), lists, np.zeros((5, 3))), size=3)
    assert sorted(map(sorted, clusters)) == [list("abc"), list("xyz")]


def test_invented_misconceptions_are_matched_dropped_or_kept():
    cosines = {"Known": 1, "Reworded": 0.999, "Close": 0.97, "New": 0.5, "New too": 0.5}

    def embed(names):
        return [[cosines[name], np.sqrt(1 - cosines[name] ** 2)] for name in names]

    known = schema.misconceptions([{"id": "7", "name": "Known"}])
    ids, invented = merge_names(
        ["known.", "Reworded", "Close", "New", "New too"], known, embed, CURATION
    )
    (new,) = invented["id"]
    assert ids == ["7", "7", None, new, new]


def test_a_mix_draws_from_its_own_sets_in_its_ratio(dataset, real):
    kinds = [("one", ""), ("one", "judged_low"), ("one", "near_copy"), ("two", "")] * 30
    rows = [
        {"id": str(n), "source": source, "reason": reason}
        for n, (source, reason) in enumerate(kinds)
    ]
    data = TrainingData.gather(
        real[:10], dataset.misconceptions, Pool(schema.text_table(rows, COLUMNS)), ["one"]
    )
    assert (len(data.accepted), len(data.uncurated)) == (30, 60)
    assert (
        sorted(row["source"] for row in data.epoch(0.5, random.Random(0)))
        == ["one"] * 5 + ["real"] * 10
    )


@pytest.mark.parametrize(("knows", "expected"), [(True, (1, 1, 0)), (False, (0.5, 1, 1))])
def test_the_judges_metric_tells_a_good_judge_from_a_useless_one(
    client, server, dataset, real, knows, expected
):
    names = schema.names_by_id(dataset.misconceptions)
    true = {f"{plain(row.wrong)}\nMisconception: {names[row.label]}" for row in real.itertuples()}

    def answer(body):
        right = task(body).partition("Pupil's answer: ")[2] in true
        return completion(json.dumps({"check": "c", "score": 10 if right or not knows else 1}))

    server.answer = answer
    scores = measure_judge(
        client,
        ROLE,
        judging(mode="reasoned", scale=10, threshold=6),
        real,
        dataset.misconceptions,
        10,
    )
    assert (scores["auc"], scores["real_accepted"], scores["swapped_accepted"]) == expected


def test_bad_imported_rows_are_dropped_and_ids_are_optional(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "data")
    (folder / "teacher/synthetic.csv").write_text(
        "QuestionText,CorrectAnswer,AnswerAText,AnswerBText,MisconceptionAId,MisconceptionBId\n"
        "Good,A,1,2,,1\nUnknown label,A,1,2,,99999\n,A,1,2,,1\n"
        "Too, many, cells,A,1,2,,1\nAlso good,B,1,2,1,\n"
    )
    rows = read_folder(folder).synthetic
    assert list(rows.loc[rows["reason"] == "", "question"]) == ["Good", "Also good"]
    assert sorted(detail.split(", ")[1][:5] for detail in rows["detail"] if detail) == [
        "row 3",
        "row 4",
        "row 5",
    ]


def test_a_student_learns_to_write_without_the_label(
    client, server, dataset, real, models, tmp_path
):
    server.answer = lambda body: completion(
        '{"steps": "They add.", "misunderstanding": "Not times."}'
    )
    training = Training(method="full", learning_rate=5e-3, epochs=30)
    settings = Distillation(
        teacher="writer", rows=16, neighbours=2, model=models.decoder, training=training
    )
    lessons = teach(client, ROLE, settings, real, dataset.misconceptions)
    name = schema.names_by_id(dataset.misconceptions)[lessons[0][0]["label"]]
    assert f"Cause: {name}\nLook-alikes: " in task(server.bodies[0])
    assert not any(row["rationale"] for row, _ in lessons)

    train_student(settings, lessons, job(tmp_path)).save(tmp_path / "student")
    role = ROLE.model_copy(
        update={"model": str(tmp_path / "student"), "engine": "transformers", "temperature": 0}
    )
    rows = schema.records(real[-2:].assign(label=""))
    with Client(LlmSettings(store=str(tmp_path / "s")), FLOAT32) as local:
        add_rationales(local, role, rows, None)
    assert [row["rationale"] for row in rows] == ["They add. Not times."] * 2
