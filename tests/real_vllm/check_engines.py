"""The vllm and openai engines against real vLLM. Only `make check-vllm` runs this."""

import socket
import subprocess
import sys
import time
from contextlib import closing

import httpx
import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.special import log_softmax

from projects import FLOAT32, SMOL
from whywrong.backends.loading import load_for_training
from whywrong.backends.settings import Training
from whywrong.errors import InputError
from whywrong.llm.client import few_shot
from whywrong.llm.interface import Request, Sampling
from whywrong.llm.openai_engine import Budget, OpenAIEngine
from whywrong.llm.settings import OpenAISettings, TransformersSettings, VllmSettings
from whywrong.llm.transformers_engine import TransformersEngine
from whywrong.llm.vllm_engine import VllmEngine
from whywrong.synthesis.writing import NewQuestion

LABELS = ["1", "2", "3", "4"]
SUMS = ["1 + 1", "How many sides has a triangle?", "Half of 8", "5 - 4"]
CHATS = [
    few_shot("Answer with one digit.", [("2 + 1", "3"), ("6 - 2", "4")], task) for task in SUMS
]
OPTIONS = {"enforce_eager": True, "max_model_len": 512, "max_num_batched_tokens": 512}


def scores(engine):
    replies = dict(engine.score(CHATS, LABELS))
    return log_softmax([replies[n].log_probs for n in range(len(CHATS))], axis=1)


def reference(name):
    return scores(TransformersEngine(name, TransformersSettings(), FLOAT32))


def in_vllm(name, **changes):
    return closing(
        VllmEngine(
            name,
            VllmSettings(options=OPTIONS, **changes),
            FLOAT32,
        )
    )


def check(engine, name):
    gap = abs(scores(engine) - reference(name)).max()
    print(f"\n{type(engine).__name__}: label log-probabilities differ by at most {gap:.1e}")
    assert gap < 1e-2
    chat = few_shot(
        "Write a maths question.", [("Adding", NewQuestion(question="What is 2 + 2?"))], "Halving"
    )
    schema = NewQuestion.model_json_schema()
    requests = [Request(chat, Sampling(0, 1, limit), schema=schema) for limit in (64, 2)]
    too_long = Request(few_shot("Go.", [], "the " * 600), Sampling(0, 1, 8))
    replies = dict(engine.generate([*requests, too_long]))
    assert NewQuestion.model_validate_json(replies[0].text).question
    assert {n: reply.complete for n, reply in replies.items()} == {0: True, 1: False}


@pytest.fixture
def adapter(tmp_path):
    training = Training()
    model = load_for_training(SMOL, FLOAT32, training, causal=True)
    for name, weight in model.network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.01)
    model.save(tmp_path / "adapter")
    return tmp_path / "adapter"


def test_the_vllm_engine_agrees_with_transformers():
    with in_vllm(SMOL) as engine:
        check(engine, SMOL)


def test_an_adapter_is_applied(adapter):
    with in_vllm(str(adapter)) as engine:
        found = scores(engine)
    assert abs(found - reference(str(adapter))).max() < 0.02 < abs(found - reference(SMOL)).max()


def test_an_adapter_that_matches_no_module_is_refused(adapter):
    path = adapter / "adapter_model.safetensors"
    save_file(
        {name.replace(".layers.", ".blocks."): value for name, value in load_file(path).items()},
        path,
    )
    with pytest.raises(InputError, match="ignores the adapter"):
        in_vllm(str(adapter))


def test_the_openai_engine_agrees_with_transformers():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "vllm.entrypoints.launchers.api_server.entry", "--model", SMOL]
    command += f"--host 127.0.0.1 --port {port} --dtype float32 --enforce-eager".split()
    command += ["--max-model-len", "512"]
    url = f"http://127.0.0.1:{port}/v1"
    with subprocess.Popen(command) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    httpx.get(f"{url}/models")
                    break
                except httpx.TransportError:
                    time.sleep(1)
            settings = OpenAISettings(base_url=url)
            check(OpenAIEngine(SMOL, settings, Budget("openai", settings)), SMOL)
        finally:
            server.terminate()
