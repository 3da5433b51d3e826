"""The hosted preset on a lexical retriever, and its model with and without --llm."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from author import author, job_of
from fakes import ChatServer, completion
from oracle import answer_files, asked_in, entries, knowing, ranker, reply
from projects import SAMPLE, contents, environment, stages_run
from whywrong import Diagnoser, InputError, Llm, Unanswered
from whywrong.cli import app
from whywrong.data.rankings import Rankings
from whywrong.data.sampling import stable_hash
from whywrong.data.text import plain
from whywrong.project.params import read_params
from whywrong.tagging.strong_model import HOSTED_STEPS
from whywrong.tagging.tags import FAILED

KEY = "sk-for-the-ranker"
TEST = SAMPLE / "test.csv"
IMPORTED = {"through": "imported", "sets": None}


@pytest.fixture(scope="module")
def overconfident(dataset, real):
    """It is always right when it says 99, but only two times in five when it says 80."""
    knows = knowing(real, dataset.misconceptions)

    def chances(asked):
        (label,), draw = knows(asked), stable_hash(asked.stem, asked.wrong) % 10
        other = next(name for name in asked.names if name != label)
        if label is None or draw < 5:
            return {label or other: 99}
        return {label if draw < 7 else other: 80}

    return chances


@pytest.fixture(scope="module")
def hosted(light, overconfident, tmp_path_factory):
    project = light.copy(tmp_path_factory.mktemp("hosted") / "project")
    project.run("whywrong", "preset", "hosted")
    with ChatServer(ranker(overconfident)) as running:
        project.edit(
            {
                "split": {"tune_share": 0.3, "cross_validate_below": 0},
                "ensemble": {"untrained": None},
                "rerankers": {"matching": {"networks": 1, "synthetic": IMPORTED}},
                "llm": {"engines": {"openai": {"base_url": running.url, "key_env": "RANKER_KEY"}}},
                "roles": {"ranker": {"model": "strong", "engine": "openai"}},
                "steps": {"settle": {"weight": 0.5}},
            },
            clear=["retrievers", "generations"],
        )
        project.first_run = project.dvc("repro", RANKER_KEY=KEY)
        project.server = running
        yield project


@pytest.fixture
def tag(hosted, overconfident, server, tmp_path, monkeypatch):
    """Runs `whywrong tag` outside any project, with an empty cache and a server of its own."""
    model = shutil.copytree(hosted.folder / "models/final", tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHYWRONG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.answer = ranker(overconfident)

    def run(*options, questions=TEST):
        arguments = ["tag", questions, "--model", model, "--output", "out.csv", *options]
        run.printed = CliRunner().invoke(app, map(str, arguments), catch_exceptions=False).output
        return (tmp_path / "out.csv").exists() and pd.read_csv(
            "out.csv", keep_default_na=False, dtype={"Id1": str, "GivenId": str}
        )

    return run


def queries(project):
    return pd.read_parquet(project.folder / "data/explained/queries.parquet")


def test_a_strong_step_takes_over_and_its_probabilities_are_calibrated(hosted):
    steps, summary = hosted.json("metrics/steps.json"), hosted.json("metrics/summary.json")
    assert steps["search"]["map25"] > steps["search"]["map25_alone"] - 0.02
    assert steps["search"]["map25"] > steps["examples"]["map25"] + 0.2
    assert steps["search"]["incoming_weight"] != 1
    assert steps["search"]["failed"] == steps["settle"]["failed"] == 0
    assert summary["accepted"] > 0.4
    assert summary["accepted_precision"] > 0.85
    assert "requests, about" in hosted.first_run
    assert "of them cached" in hosted.first_run


def test_the_model_ranks_as_its_graph_from_the_projects_stored_replies(hosted):
    sent, llm = len(hosted.server.bodies), Llm("strong", base_url=hosted.server.url)
    found = Diagnoser.load(hosted.folder / "models/final", llm=llm).rank(queries(hosted))
    expected = Rankings.read(hosted.folder / "data/calibrated.parquet")
    np.testing.assert_array_equal(found.misconceptions, expected.misconceptions)
    np.testing.assert_allclose(found.log_probs, expected.log_probs, atol=1e-6)
    assert len(hosted.server.bodies) == sent


def test_without_llm_it_ranks_and_is_calibrated_as_a_project_with_no_such_steps(hosted, tmp_path):
    local = hosted.copy(tmp_path / "copy")
    local.edit({"steps": {"drop": ["search", "settle"]}})
    local.dvc("repro", "calibrate")
    expected = Rankings.read(local.folder / "data/calibrated.parquet")
    found = Diagnoser.load(hosted.folder / "models/final").rank(queries(hosted))
    np.testing.assert_array_equal(found.misconceptions, expected.misconceptions)
    np.testing.assert_allclose(found.log_probs, expected.log_probs, atol=1e-6)


def test_the_folder_keeps_the_steps_prompts_and_name_but_no_key_or_address(hosted):
    asking = hosted.json("models/final/model.json")["recipe"]["asking"]
    assert asking["ranker"]["model"] == "strong"
    assert asking["steps"][0]["ask"]["prompt"]["task"][:40] in hosted.server.prompts()[0]
    everything = b"".join(contents(hosted.folder / "models/final").values()).decode("latin-1")
    assert not [text for text in (KEY, "RANKER_KEY", "127.0.0.1") if text in everything]


def test_other_models_take_the_presets_own_steps(hosted):
    steps = read_params(hosted.folder / "params.yaml").steps
    shared = {"first", "last", "pick", "ask", "tta"}
    for step in HOSTED_STEPS:
        assert step.model_dump(include=shared) == steps[step.name].model_dump(include=shared)


def test_the_batch_engine_gives_the_same_ranking_and_reruns_no_local_step(
    hosted, overconfident, tmp_path
):
    project = hosted.copy(tmp_path / "copy")
    project.edit({"roles": {"ranker": {"model": "other", "engine": "batch"}}})
    output = ""
    for _ in ("search", "settle"):
        output += project.dvc("repro", "calibrate", fails=True)
        assert answer_files(project.folder / ".replies/batch", ranker(overconfident))
    output += project.dvc("repro", "calibrate")
    assert "requests-2.jsonl" in output
    assert "score_window@examples" not in stages_run(output)
    name = "data/calibrated.parquet"
    assert contents(project.folder / name) == contents(hosted.folder / name)


def test_a_generation_takes_two_batches_from_the_rankers_model_and_one_line_turns_it_off(
    light, tmp_path
):
    project = light.copy(tmp_path / "copy")
    project.run("whywrong", "preset", "hosted")
    project.edit({"roles": {"ranker": {"model": "mine"}}, "writing": {"limit": 5}})
    stage, rounds = "generate_questions@generation1", []
    script = ("python", "stages/generate_questions.py", "generation1")  # Quicker than DVC.
    for command in (("dvc", "repro", stage), script):
        assert "Waiting for mine" in project.run(*command, fails=True)
        bodies = answer_files(project.folder / ".replies/batch", author(score=lambda *_: 9))
        rounds.append(sorted((job_of(body), body["model"]) for body in bodies))
    assert rounds == [[("write", "mine")], [("judge", "mine"), ("solve", "mine")]]
    project.dvc("repro", "--single-item", stage)
    metrics = project.json("metrics/teacher/generations/generation1.json")
    assert (metrics["accepted"], metrics["yield"], metrics["output_tokens"]) == (15, 1, 250)

    project.edit({"writing": {"limit": 0}})
    project.run(*script)
    assert project.json("metrics/teacher/generations/generation1.json")["candidates"] == 0


def test_no_held_out_question_is_shown_as_an_example(hosted):
    lines = {
        line
        for body in hosted.server.bodies
        for line in body["messages"][1]["content"].splitlines()
    }
    shown = {
        line.removeprefix("  - ").rsplit(" | ", 2)[0] for line in lines if line.startswith("  - ")
    }
    train = pd.read_parquet(hosted.folder / "data/split/train.parquet")
    whole = {text for text in shown if " … " not in text}
    assert len(whole) > 20
    assert whole <= {" ".join(plain(text).split()) for text in train["question"]}


def test_the_sheet_has_accounts_and_review_follows_the_precision(tag, server, caplog):
    sheets = [
        tag("--llm", "strong", "--precision", p, questions=SAMPLE / "train.csv")
        for p in (0.5, 0.9, 1)
    ]
    assert sheets[0]["Account"].str.startswith("Gave ").all()
    assert {*sheets[0]["Probabilities"]} == {"calibrated"}
    assert "own estimates" not in caplog.text
    accepted = [sheet[~sheet["NeedsReview"]] for sheet in sheets]
    assert len(accepted[0]) > len(accepted[1]) > len(accepted[2]) == 0
    labelled = accepted[1].query("GivenId != ''")
    assert (labelled["Id1"] == labelled["GivenId"]).mean() > 0.85
    assert caplog.text.count("0 requests") == 2
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}


def test_another_model_gives_its_own_estimates_and_may_propose_a_name(tag, server, caplog):
    server.answer = ranker(lambda asked: {asked.names[2]: 97} if asked.key[-1] == "a" else {})
    sheet = tag("--llm", "another")
    assert "another's own estimates: the model was calibrated with strong" in caplog.text
    assert {*sheet["Probabilities"]} == {"the model's own estimates"}
    proposed = sheet[sheet["Proposal"] != ""]
    assert list(proposed["Proposal"]) == ["'=Something new"] * 12
    assert proposed["NeedsReview"].all()
    assert proposed["Probability1"].max() <= 0.05


@pytest.mark.parametrize(
    ("options", "calibrated"),
    [
        (["--context", 64_000], True),
        (["--context", 2000], False),
        (["--reasoning", "none"], False),
        (["--bank", SAMPLE / "misconception_mapping.csv"], True),
        (["--bank", "part.csv"], False),
    ],
)
def test_calibration_is_claimed_only_for_the_way_in_which_it_was_fitted(tag, options, calibrated):
    pd.read_csv(SAMPLE / "misconception_mapping.csv")[:90].to_csv("part.csv", index=False)
    assert (tag("--llm", "strong", *options)["Probabilities"] == "calibrated").all() == calibrated


def test_a_model_that_did_not_help_is_not_asked_and_another_gets_both_passes(
    hosted, tag, server, tmp_path, caplog
):
    project = hosted.copy(tmp_path / "copy")
    for step in ("search", "settle"):
        (project.folder / f"models/weights/{step}.json").write_text('{"weight": 0}')
    for script in ("calibrate", "export_model"):
        project.run("python", f"stages/{script}.py")
    pd.testing.assert_frame_equal(
        tag("--model", project.folder / "models/final", "--llm", "strong"), tag()
    )
    assert "strong did not help" in caplog.text
    assert not server.bodies
    tag("--model", project.folder / "models/final", "--llm", "better")
    assert len(server.bodies) == 2


def test_a_row_that_fails_is_marked_and_ranks_as_without_llm(tag, server, overconfident):
    local = tag()
    assert not server.bodies

    def skipping(body):
        pairs = zip(asked_in(body), entries(body, overconfident), strict=True)
        return reply(body, [entry for asked, entry in pairs if asked.stem != skipping.stem])

    def first(body):
        skipping.stem, server.answer = asked_in(body)[0].stem, skipping
        return skipping(body)

    server.answer = first
    sheet = tag("--llm", "strong")
    assert list(sheet["Note"]) == [FAILED] * 3 + [""] * 15
    assert sheet["NeedsReview"][:3].all()
    guesses = local.filter(regex=r"(Id|Probability)\d").columns
    pd.testing.assert_frame_equal(sheet[guesses][:3], local[guesses][:3])
    server.answer = lambda body: completion("No.")
    with pytest.raises(InputError, match="no usable reply"):
        tag("--llm", "weak")


def test_a_dry_run_and_a_low_cap_send_nothing_and_a_named_server_gets_no_key(tag, server):
    assert tag("--llm", "strong", "--dry-run") is False
    assert tag.printed.startswith("strong: 2 requests, about")
    with pytest.raises(InputError, match="--max-tokens does not cover"):
        tag("--llm", "strong", "--max-tokens", 1000)
    assert not server.bodies
    tag("--llm", "strong", "--base-url", server.url)
    assert [headers["Authorization"] for headers in server.headers] == [None, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--batch", "b"], "--batch needs --llm"),
        (["--llm", "strong", "--submit"], "needs --batch"),
        (["--llm", ""], "--llm: model"),
        (["--llm", "strong", "--context", 10], "context"),
        (["--llm", "strong", "--key-env", KEY], "never the key itself"),
        (["--llm", "strong", "--base-url", "localhost"], "http or https address"),
        (["--llm", "strong", "--base-url", ""], "http or https address"),
        (["--precision", 90], "a share such as 0.9"),
    ],
)
def test_a_bad_option_is_named(tag, options, message):
    with pytest.raises(InputError, match=message) as raised:
        tag(*options)
    assert KEY not in str(raised.value)


def test_batch_exits_with_75_until_it_can_finish_and_then_serves_a_live_run(
    tag, server, overconfident, tmp_path
):
    command = [
        "whywrong",
        "tag",
        TEST,
        "--model",
        "model",
        "--output",
        "out.csv",
        "--llm",
        "strong",
    ]
    done = subprocess.run([*command, "--batch", "b"], env=environment(), capture_output=True)
    assert done.returncode == 75
    assert not (tmp_path / "out.csv").exists()
    request = json.loads((tmp_path / "b/requests-1.jsonl").read_text())
    assert (request["url"], request["body"]["model"]) == ("/v1/chat/completions", "strong")
    answer_files(tmp_path / "b", server.answer)
    with pytest.raises(Unanswered, match=r"requests-2\.jsonl"):
        tag("--llm", "strong", "--batch", "b")
    answer_files(tmp_path / "b", server.answer)
    pd.testing.assert_frame_equal(tag("--llm", "strong", "--batch", "b"), tag("--llm", "strong"))
    assert not server.bodies


@pytest.mark.parametrize("size", [1, 3, 300])
def test_a_bank_alone_takes_one_pass_and_gives_the_models_own_chances(tag, server, size):
    """In a large bank, the retrievers' ranking holds only part of the probability."""
    names = ["Adds the tops and the bottoms", *(f"Error {n}" for n in range(1, size))]
    server.answer = ranker(lambda asked: {names[0]: 90, "Error 2": 10})
    found = Diagnoser.untrained(names, llm="any").diagnose("1/2 + 1/3?", "5/6", "2/5", top=2)
    assert [each.name for each in found] == [names[0], "Error 2"][:size]
    assert found[0].probability == pytest.approx(0.9)
    assert [each.probability for each in found[1:]] == pytest.approx([0.1][: size - 1], abs=0.01)
    assert (found[0].account, len(server.bodies)) == ("Gave 2/5", 1)
