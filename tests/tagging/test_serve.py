"""`whywrong serve`, and the guards that it shares with the review page."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from fakes import ChatServer
from oracle import ranker
from projects import SAMPLE, shell
from serving import request, running
from whywrong.cli import app
from whywrong.data import schema
from whywrong.errors import InputError
from whywrong.tagging.inputs import read_answers
from whywrong.tagging.serving.batching import Batcher
from whywrong.tagging.serving.server import MAX_BODY_BYTES, Listener

GOOD = {"question": "Add 1/2 and 1/3", "correct": "5/6", "wrong": "2/5"}
TOKEN = "a-token-for-the-test"


@pytest.fixture(scope="module")
def options(lexical):
    return "--model", str(lexical), "--labels", str(SAMPLE / "train.csv")


@pytest.fixture(scope="module")
def api(options):
    with running("serve", *options) as server:
        yield server


def test_it_gives_the_command_lines_results_to_many_clients_at_once(api, options, real, tmp_path):
    output = tmp_path / "out.jsonl"
    CliRunner().invoke(app, ["tag", str(SAMPLE / "test.csv"), *options, "--output", str(output)])
    lines = list(map(json.loads, output.read_text().splitlines()))
    rows = read_answers(SAMPLE / "test.csv").rows[[*GOOD, "subject", "construct"]]
    bodies = schema.records(rows)
    with ThreadPoolExecutor(18) as pool:
        replies = list(pool.map(lambda body: request(api, "/diagnose", body)[1], bodies))
    assert request(api, "/tag", bodies * 5) == (200, replies * 5)
    assert all(reply.items() <= line.items() for reply, line in zip(replies, lines, strict=True))
    assert [list(each) for each in replies[0]["diagnoses"]] == [["id", "name", "probability"]] * 5

    known = schema.records(real[list(GOOD)])[0]
    few, sure, same = request(api, "/tag", [GOOD | {"top": 2}, known, GOOD | {"wrong": "5/6"}])[1]
    assert len(few["diagnoses"]) == 2
    assert (sure["confirmed"], sure["diagnoses"][0]["id"]) == (True, real["label"][0])
    assert (same["diagnoses"], same["needs_review"]) == ([], True)
    assert request(api, "/tag", []) == (200, [])


def test_it_has_a_health_check_and_a_schema_and_no_page_from_another_host(api, dataset):
    status, health = request(api, "/health")
    assert (status, health["status"], health["misconceptions"]) == (
        200,
        "ok",
        len(dataset.misconceptions),
    )
    described = request(api, "/openapi.json")[1]
    assert set(described["paths"]) == {"/health", "/diagnose", "/tag"}
    assert described["components"]["schemas"]["WrongAnswer"]["required"] == list(GOOD)
    assert request(api, "/docs")[0] == 404


@pytest.mark.parametrize(
    ("path", "body", "place"),
    [
        ("/diagnose", {"question": "Why?", "correct": "1"}, ["wrong"]),
        ("/diagnose", GOOD | {"correct": 0.5}, ["correct"]),
        ("/diagnose", GOOD | {"correct": float("nan")}, ["correct"]),
        ("/diagnose", GOOD | {"question": "<p> </p>"}, ["question"]),
        ("/diagnose", GOOD | {"wrong": r"\(\frac{5}{6}\)"}, ["wrong"]),
        ("/diagnose", GOOD | {"construct": "x" * 100_001}, ["construct"]),
        ("/diagnose", GOOD | {"top": 0}, ["top"]),
        ("/diagnose", GOOD | {"subjct": "Fractions"}, ["subjct"]),
        ("/diagnose", b'{"question": ', [13]),
        ("/tag", [GOOD, GOOD | {"wrong": ""}], [1, "wrong"]),
        ("/tag", [GOOD] * 1001, []),
        ("/tag", GOOD, []),
    ],
)
def test_bad_input_gets_a_4xx_that_names_the_field(api, path, body, place):
    status, reply = request(api, path, body)
    assert (status, reply["detail"][0]["loc"]) == (422, ["body", *place])


def test_odd_text_is_never_a_server_error(api):
    assert request(api, "/diagnose", GOOD | {"question": "Why\ud83d\0"})[0] == 200
    for body in (GOOD | {"\ud83d": ""}, b"\xff\xfe\xfd", b"[" * 100_000):
        assert request(api, "/diagnose", body)[0] in (400, 422)
    assert request(api, "/diagnose", json.dumps(GOOD), Content_Type="text/plain")[0] == 415


def test_a_large_body_is_refused_whether_or_not_it_states_its_size(api):
    assert request(api, "/tag", b"", Content_Length=str(MAX_BODY_BYTES + 1))[0] == 413
    assert request(api, "/tag", iter([b" " * MAX_BODY_BYTES, b"[]"]))[0] == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "127.0.0.1.site.example:80"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_another_website_is_refused(api, headers, status):
    assert request(api, "/diagnose", GOOD, **headers)[0] == status


def test_another_address_needs_a_token_and_a_taken_port_is_named(api, monkeypatch):
    assert "needs a token" in shell("whywrong", "serve", "--host", "0.0.0.0", fails=True)
    with pytest.raises(InputError, match=r"already in use\. Choose another --port"):
        Listener("127.0.0.1", api.port)
    monkeypatch.setenv("WHYWRONG_TOKEN", "short")
    with pytest.raises(InputError, match="at least 8"):
        Listener("127.0.0.1", 0)


def test_with_a_token_and_a_strong_model_that_fails_once(lexical, tmp_path):
    variables = {"WHYWRONG_TOKEN": TOKEN, "WHYWRONG_CACHE": str(tmp_path)}
    with ChatServer(lambda body: (401, {"error": {"message": "No key"}})) as strong:
        llm = "--llm", "strong", "--base-url", strong.url
        with running("serve", "--model", lexical, *llm, cwd=tmp_path, **variables) as api:
            for path, body in {"/health": None, "/openapi.json": None, "/diagnose": GOOD}.items():
                assert request(api, path, body)[0] == 401
                assert request(api, path, body, Authorization=f"Bearer {TOKEN}é")[0] == 401
            allowed = {"Authorization": f"Bearer {TOKEN}", "Host": "tags.example"}
            assert request(api, "/diagnose", GOOD, **allowed)[0] == 502
            strong.answer = ranker(lambda asked: {asked.names[0]: 70})
            assert request(api, "/diagnose", GOOD, **allowed)[1]["account"] == "Gave 2/5"
            api.process.send_signal(signal.SIGINT)
            assert api.process.wait(20) == 130


def test_requests_that_wait_are_worked_together_and_each_gets_its_own():
    started, go, calls = threading.Event(), threading.Event(), []

    def work(items):
        calls.append(items)
        started.set()
        go.wait()
        return [-item for item in items]

    batcher = Batcher(work, 3)
    futures = [batcher.submit([1])]
    started.wait()
    futures += [batcher.submit(items) for items in ([2, 3], [4], [5])]
    go.set()
    assert [future.result() for future in futures] == [[-1], [-2, -3], [-4], [-5]]
    assert calls == [[1], [2, 3, 4], [5]]
