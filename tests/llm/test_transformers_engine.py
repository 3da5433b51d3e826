"""The transformers engine against transformers' own, unbatched decoding."""

import pytest
import torch

from projects import FLOAT32, SMOL
from whywrong.backends.settings import Runtime
from whywrong.backends.tokens import chat_text, encode
from whywrong.backends.weights import identity
from whywrong.llm.client import Client, few_shot
from whywrong.llm.interface import Request, Sampling
from whywrong.llm.settings import LlmSettings, Role, TransformersSettings
from whywrong.llm.transformers_engine import TransformersEngine
from whywrong.synthesis.rationales import add_rationales

TASKS = [
    "Add 3 and 4.",
    "What is the area of a square of side 5 cm, in mm?",
    "Add 3 and 4.",
    "Why?",
]
CHATS = [
    few_shot("Answer the maths question in a few words.", [("1 + 1", "2")], task) for task in TASKS
]


def engine_for(name, runtime=FLOAT32):
    return TransformersEngine(
        name, TransformersSettings(kind="transformers", batch_size=3), runtime
    )


def alone(engine, chat):
    return torch.tensor(encode(engine.model.tokenizer, [chat_text(engine.model.tokenizer, chat)]))


@pytest.mark.parametrize("kind", ["decoder", "qwen", "gemma"])
def test_batched_greedy_replies_equal_those_of_generate(models, kind):
    engine = engine_for(getattr(models, kind))
    requests = [Request(chat, Sampling(0, 1, 4 + 3 * n)) for n, chat in enumerate(CHATS)]
    replies = dict(engine.generate(requests))
    for n, request in enumerate(requests):
        ids = alone(engine, request.chat)
        whole = engine.model.network.generate(
            ids, do_sample=False, max_new_tokens=request.sampling.max_tokens
        )
        assert replies[n].text == engine.model.tokenizer.decode(
            whole[0, ids.shape[1] :], skip_special_tokens=True
        )
        assert not replies[n].complete


@pytest.mark.parametrize("kind", ["decoder", "gemma"])
def test_label_scores_equal_those_of_single_prompts(models, kind):
    engine = engine_for(getattr(models, kind))
    labels = engine.model.tokenizer.convert_tokens_to_ids(["0", "1", "2"])
    scores = dict(engine.score(CHATS, ["0", "1", "2"]))
    for n, chat in enumerate(CHATS):
        plain = engine.model.network(alone(engine, chat)).logits[0, -1].log_softmax(0)[labels]
        assert scores[n].log_probs == pytest.approx(plain.tolist(), abs=1e-4)


def test_bfloat16_label_scores_are_close_to_float32_ones(models):
    runtimes = FLOAT32, Runtime(dtype="bfloat16", batch_tokens=2048)
    exact, rounded = (
        dict(engine_for(models.qwen, each).score(CHATS, ["0", "1"])) for each in runtimes
    )
    assert rounded[1].log_probs == pytest.approx(exact[1].log_probs, abs=0.1)


def test_a_sample_depends_on_its_index_and_not_on_its_batch(models):
    engine = engine_for(models.decoder)
    requests = [Request(chat, Sampling(1, 0.9, 8), index) for index, chat in enumerate(CHATS)]
    together = dict(engine.generate(requests))
    assert together[2] == dict(engine.generate(requests[2:3]))[0]
    assert together[2] != together[0]


def test_a_prompt_that_is_too_long_gets_no_reply(models):
    chats = [few_shot("Go.", [], "the " * 2000), CHATS[0]]
    assert list(dict(engine_for(models.decoder).score(chats, ["0", "1"]))) == [1]


def test_a_folder_is_known_by_its_weights(models):
    assert identity(models.decoder) != identity(models.qwen)
    assert identity(SMOL) == SMOL


def test_a_real_small_model_fills_a_form(real, tmp_path):
    rows = real[:2].to_dict("records")
    llm = LlmSettings(store=str(tmp_path / "replies"))
    with Client(llm, FLOAT32) as client:
        add_rationales(client, Role(temperature=0.2, max_tokens=96), rows, None)
    assert client.dropped["malformed"] == 0
    assert any(row["summary"] and row["rationale"].endswith(row["summary"]) for row in rows)
