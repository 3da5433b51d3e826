"""Pooling, prefixes and normalisation come from a model's sentence-transformers files."""

import shutil

import pytest
import torch

from projects import FLOAT32, base_params
from whywrong.backends.conventions import conventions
from whywrong.backends.loading import load_model
from whywrong.backends.settings import SMALL_ENCODER
from whywrong.data import schema
from whywrong.errors import InputError
from whywrong.files import write_json
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.settings import DenseSettings

PROMPTS = {"prompts": {"query": "query: ", "document": "passage: "}}


def configured(source, folder, pooling, config=None, modules=("Transformer", "Pooling")):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    listed = [{"type": f"sentence_transformers.models.{name}", "path": name} for name in modules]
    write_json(folder / "modules.json", listed)
    write_json(folder / "Pooling/config.json", pooling)
    write_json(folder / "config_sentence_transformers.json", config or {})
    return str(folder)


def dense(model, **changes):
    given = base_params("retrievers.dense", model=model, late_interaction=0, **changes)
    return DenseSettings.model_validate(given).as_meant_for(model)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda h: h[0]),
        ({"pooling_mode": "max"}, lambda hidden: hidden.amax(0)),
    ],
)
@pytest.mark.parametrize("compare", ["cosine", "dot"])
def test_a_model_is_run_as_it_states(models, tmp_path, pooling, pool, compare):
    name = configured(models.encoder, tmp_path, pooling, PROMPTS | {"similarity_fn_name": compare})
    model, names = load_model(name, FLOAT32), ["Adds instead", "Forgets to halve the area"]
    retriever = DenseRetriever.of(model, dense(name, answer_apart=True))
    retriever.index_bank(schema.misconceptions({"id": each, "name": each} for each in names))
    rows = schema.distractors([{"question": "Why?", "correct": "1", "wrong": "2"}])

    def vector(text):
        ids = model.tokenizer(text, return_tensors="pt")["input_ids"]
        return pool(model.network(input_ids=ids).last_hidden_state[0]).detach()

    query = vector("query: Why?\nCorrect: 1\nWrong: 2")
    measure = torch.dot if compare == "dot" else lambda a, b: torch.cosine_similarity(a, b, dim=0)
    first, second = (measure(query, vector(f"passage: {each}")).item() for each in names)
    found = retriever.similarities(rows)[0]
    assert found[0] / found[1] == pytest.approx(first / second, rel=1e-4)


def test_params_give_what_the_model_does_not_state_and_their_prefix_wins(models, tmp_path):
    given = {"pooling": "first", "query_prefix": "Find: "}
    bare = dense(models.encoder, **given)
    assert (bare.pooling, bare.query_prefix, bare.label_prefix) == ("first", "Find: ", "")
    stated = dense(configured(models.encoder, tmp_path, {"pooling_mode": "mean"}, PROMPTS), **given)
    assert (stated.pooling, stated.query_prefix) == ("mean", "Find: ")
    assert stated.label_prefix == "passage: "


def test_a_real_models_files_are_read():
    assert conventions(SMALL_ENCODER) == {"pooling": "mean", "normalize": True}


@pytest.mark.parametrize(
    ("pooling", "modules", "message"),
    [
        ({"pooling_mode": "weightedmean"}, ["Pooling"], "pools by weightedmean"),
        ({"pooling_mode": "mean"}, ["Pooling", "Dense"], "has a Dense module"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(models, tmp_path, pooling, modules, message):
    with pytest.raises(InputError, match=message):
        conventions(configured(models.encoder, tmp_path, pooling, modules=modules))
