"""What lets a retriever tell a question's wrong answers apart: pooling, batches and examples."""

import random

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from projects import FLOAT32, base_params
from whywrong.backends.embedding import Embedder
from whywrong.backends.loading import load_model
from whywrong.backends.settings import Runtime
from whywrong.data import schema
from whywrong.retrieval.grouping import related_rows
from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings, example_texts
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.texts import Texts


def queries(embedder, rows):
    settings = DenseSettings.model_validate(base_params("retrievers.dense", answer_apart=True))
    return Texts(settings, embedder.tokenizer, embedder.max_tokens).queries(schema.records(rows))


@pytest.mark.parametrize("cached", [False, True])
def test_a_shared_question_gives_the_vectors_and_gradients_of_masked_rows(models, real, cached):
    model = load_model(models.encoder, Runtime(dtype="float32", batch_tokens=256))
    network = model.network.requires_grad_()
    embedder = Embedder(model, "mean", apart=True)
    rows = embedder.tokenize(queries(embedder, real[:7]))
    assert real["question_id"][:7].duplicated().any()
    plain = load_model(models.encoder, FLOAT32).network.requires_grad_()

    def vector(ids):
        cut = ids.index(embedder._separator, 1) + 1
        sees = torch.ones(len(ids), len(ids), dtype=torch.bool)
        sees[:cut, cut:] = False
        states = plain(torch.tensor([ids]), attention_mask=sees[None, None]).last_hidden_state[0]
        return normalize(states[:cut].mean(0) + states[cut:].mean(0), dim=0)

    found, expected = embedder.vectors(rows, cached), torch.stack([*map(vector, rows)])
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)
    for vectors in (found, expected):
        vectors[:, 0].sum().backward()
    for ours, theirs in zip(network.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", ["encoder", "roberta"])
def test_a_wrong_answers_vector_owes_nothing_to_the_others(models, real, kind):
    runtime = Runtime(dtype="bfloat16", batch_tokens=2048)
    embedder = Embedder(load_model(getattr(models, kind), runtime), "mean", apart=True)
    texts = queries(embedder, real[:6])
    alone = np.concatenate([embedder.embed([text]) for text in texts])
    np.testing.assert_array_equal(embedder.embed(texts), alone)


@pytest.mark.parametrize("size", [1, 3])
def test_groups_hold_whole_questions_of_like_topics_and_every_row_once(dataset, real, size):
    names = list(real["label"].map(schema.names_by_id(dataset.misconceptions)))
    groups = related_rows(schema.records(real), names, size, random.Random(0))
    assert sorted(at for group in groups for at in group) == list(range(len(real)))
    tables = [real.iloc[group] for group in groups]
    counts = [table["question_id"].nunique() for table in tables]
    assert (max(counts), sum(counts)) == (size, real["question_id"].nunique())
    assert np.mean([table["subject"].nunique() == 1 for table in tables]) > 0.3


def test_examples_lead_to_a_name_that_shares_no_word_with_the_question(tmp_path):
    names = ["Inverts", "Negates", "Confuses mode and median"]
    bank = schema.misconceptions({"id": name, "name": name} for name in names)

    def answers(*each):
        keys = ("question", "correct", "wrong", "label")
        return schema.distractors(dict(zip(keys, row, strict=True)) for row in each)

    known = answers(("Slope?", "2/3", "3/2", "Inverts"), ("Slope?", "2/3", "-2/3", "Negates"))
    new = answers(
        ("Slope?", "5/7", "-5/7", ""), ("Slope?", "5/7", "7/5", ""), ("Median?", "8", "14", "")
    )
    settings = LexicalSettings(examples=0.6, query={"contrast": True})
    LexicalRetriever.fit(settings, bank, example_texts(settings, known, bank)).save(tmp_path)
    assert list(LexicalRetriever.load(settings, tmp_path).similarities(new).argmax(1)) == [1, 0, 2]
