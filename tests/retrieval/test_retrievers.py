"""Dense retrievers: each fast path against a plain one, and that they learn."""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, normalize

from projects import FLOAT32, base_params, everything, job
from whywrong.backends.embedding import Embedder
from whywrong.backends.loading import load_for_training, load_model
from whywrong.backends.settings import Runtime
from whywrong.data import schema
from whywrong.data.metrics import measure
from whywrong.data.rankings import Rankings
from whywrong.data.synthetic import Pool
from whywrong.errors import InputError
from whywrong.retrieval.dense import DenseRetriever, save_retriever
from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings
from whywrong.retrieval.losses import ArcFace
from whywrong.retrieval.pairs import Pair, PairSource
from whywrong.retrieval.search import search
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.training import PairLoss, train_dense
from whywrong.training.examples import TrainingData

TEXTS = ["2 + 2", "What is a half of a third of twelve, written as a decimal? " * 3, "Add", "x y z"]


def dense(**changes):
    return DenseSettings.model_validate(base_params("retrievers.dense", **changes))


def plain_vector(model, ids, pooling):
    hidden = model.network(input_ids=torch.tensor([ids])).last_hidden_state[0]
    return normalize(hidden[-1] if pooling == "last" else hidden.mean(dim=0), dim=0)


def gradients(network, loss):
    network.zero_grad()
    loss.backward()
    return torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])


@pytest.mark.parametrize("pooling", ["mean", "last"])
@pytest.mark.parametrize("kind", ["encoder", "roberta", "decoder"])
def test_batched_embeddings_equal_single_unpadded_ones(models, kind, pooling):
    embedder = Embedder(load_model(getattr(models, kind), FLOAT32), pooling)
    with torch.no_grad():
        plain = [plain_vector(embedder.model, ids, pooling) for ids in embedder.tokenize(TEXTS)]
    assert embedder.embed(TEXTS) == pytest.approx(torch.stack(plain).numpy(), abs=1e-5)


def test_bfloat16_embeddings_are_close_to_float32_and_ignore_their_batch(models):
    half = Embedder(
        load_model(models.encoder, Runtime(dtype="bfloat16", batch_tokens=2048)), "mean"
    )
    full = Embedder(load_model(models.encoder, FLOAT32), "mean")
    assert (half.embed(TEXTS) * full.embed(TEXTS)).sum(axis=1).min() > 0.999
    assert half.embed(TEXTS[:2])[0].tolist() == half.embed(TEXTS[:1])[0].tolist()


@pytest.mark.parametrize("late", [0, 0.5])
@pytest.mark.parametrize("cached", [False, True])
def test_gradients_equal_a_plain_batch_with_one_column_per_label(models, cached, late):
    small = Runtime(dtype="float32", batch_tokens=32)
    settings = dense(scale=20, gradient_cache=cached, late_interaction=late, distillation=0.25)
    model = load_for_training(models.encoder, small, settings.training, causal=False)
    embedder = Embedder(model, "mean")
    loss = PairLoss(
        embedder, settings, ["Adds instead", "unused", "Forgets to halve the area", "Sign"]
    )
    batch = [*map(Pair, TEXTS[:3], [2, 0, 2]), Pair(TEXTS[3], 0, (3,), (0.0, math.log(3)))]
    (fast,) = (part() for part in loss.parts(batch))

    def score(query, label):
        a, b = (
            model.network(input_ids=torch.tensor([ids])).last_hidden_state[0]
            for ids in (query, loss.labels[label])
        )
        match = (normalize(b) @ normalize(a).T).amax(1) @ torch.tensor(loss.weights[label]).float()
        return (1 - late) * torch.cosine_similarity(a.mean(0), b.mean(0), dim=0) + late * match

    logits = 20 * torch.stack(
        [torch.stack([score(ids, n) for n in (0, 2, 3)]) for ids in embedder.tokenize(TEXTS)]
    )
    hard = cross_entropy(logits, torch.tensor([1, 0, 1, 0]), reduction="none")
    soft = cross_entropy(logits[3, [0, 2]], torch.tensor([0.25, 0.75]))
    plain = (hard[:3].sum() + 0.75 * hard[3] + 0.25 * soft) / 4
    assert fast.item() == pytest.approx(plain.item(), abs=1e-5)
    torch.testing.assert_close(gradients(model.network, fast), gradients(model.network, plain))


def test_gradient_caching_replays_the_same_dropout(models):
    model = load_for_training(models.encoder, FLOAT32, dense().training, causal=False)
    embedder, results = Embedder(model, "mean"), []
    model.network.train()
    for cached in (False, True):
        torch.manual_seed(0)
        results.append(
            gradients(model.network, embedder.vectors(embedder.tokenize(TEXTS), cached)[:, 0].sum())
        )
    torch.testing.assert_close(*results)


def test_late_interaction_equals_a_plain_loop_and_survives_saving(models, dataset, real, tmp_path):
    bank = dataset.misconceptions[:9].assign(explanation="")
    retriever = DenseRetriever.of(load_model(models.encoder, FLOAT32), dense())
    retriever.index_bank(bank)
    save_retriever(retriever.embedder.model, dense(), tmp_path)
    retriever.save_index(tmp_path)
    found = DenseRetriever.load(tmp_path, dense(), FLOAT32).similarities(real[:3])[2]

    def states(ids):
        return (
            retriever.embedder.model.network(input_ids=torch.tensor([ids]))
            .last_hidden_state[0]
            .detach()
        )

    query = states(
        retriever.embedder.tokenize(retriever.texts.queries(schema.records(real[2:3])))[0]
    )
    labels = retriever.embedder.tokenize(retriever.texts.labels(schema.records(bank)))
    for score, ids in zip(found, labels, strict=True):
        rarity = [math.log(10 / sum(token in other for other in labels)) for token in ids]
        best = (normalize(states(ids)) @ normalize(query).T).amax(dim=1)
        cosine = torch.cosine_similarity(states(ids).mean(0), query.mean(0), dim=0).item()
        assert score == pytest.approx(
            0.5 * cosine + 0.5 * np.average(best, weights=rarity), abs=1e-3
        )


def test_misconceptions_with_one_name_are_one_label(models):
    bank = schema.misconceptions([{"id": "1", "name": "Adds"}, {"id": "2", "name": "adds."}])
    rows = schema.distractors({"question": "?", "label": key} for key in "12")
    retriever = DenseRetriever.of(load_model(models.encoder, FLOAT32), dense())
    source = PairSource(
        dense(), retriever.texts, TrainingData.gather(rows, bank, Pool(), []), Rankings.empty()
    )
    assert [pair.label for pair in source.epochs()[0]] == [0, 0]


@pytest.mark.parametrize("source", ["random", "scout"])
def test_negatives_are_sampled_or_mined_among_seen_labels_and_never_the_rows_own(
    models, data, source
):
    settings = dense(candidates=source, negative_count=3, cases=0)
    candidates = everything(data.real, data.misconceptions)
    texts = DenseRetriever.of(load_model(models.encoder, FLOAT32), settings).texts
    pairs = PairSource(settings, texts, data, candidates).epochs()[0]
    seen = sorted({pair.label for pair in pairs})
    for pair in pairs:
        assert len(set(pair.negatives) & set(seen) - {pair.label}) == 3
    used = {label for pair in pairs for label in pair.negatives}
    assert (used == set(seen[:4])) == (source == "scout")


def test_frozen_layers_stay_as_they_were(models, data, tmp_path):
    settings = dense(model=models.encoder, frozen_layers=1, cases=0)
    after = train_dense(settings, data, Rankings.empty(), job(tmp_path)).network.state_dict()
    before = load_model(models.encoder, FLOAT32).network.state_dict()
    changed = {name[:15] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"encoder.layer.1"}


def test_arcface_matches_a_hand_calculation():
    def at(angle):
        return torch.tensor([[math.cos(angle), math.sin(angle)]])

    def by_hand(angle):
        return math.log(1 + math.exp(2 * (math.sin(angle) - math.cos(angle + 0.3))))

    zero = torch.tensor([0])
    loss = ArcFace(torch.eye(2), scale=2, margin=0.3)(at(0.5), zero, at(0.2), zero)
    assert loss.item() == pytest.approx((by_hand(0.5) + by_hand(0.2)) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "pooling", "method", "loss", "dtype"),
    [
        ("encoder", "mean", "full", "contrastive", "float32"),
        ("encoder", "mean", "full", "contrastive", "bfloat16"),
        ("decoder", "last", "lora", "arcface", "float32"),
        ("decoder", "last", "qlora", "contrastive", "float32"),
    ],
)
def test_training_learns_and_the_saved_model_keeps_it(
    models, data, tmp_path, kind, pooling, method, loss, dtype
):
    runtime = Runtime(dtype=dtype, batch_tokens=2048)
    bank = data.misconceptions[data.misconceptions["id"].isin(data.real["label"])]
    data = TrainingData.gather(data.real, bank, Pool(), [])
    settings = dense(
        model=getattr(models, kind),
        pooling=pooling,
        loss=loss,
        cases=0,
        explanation="none",
        gradient_cache=method == "qlora",
        training={
            "method": method,
            "epochs": 12,
            "batch_size": 24,
            "learning_rate": 3e-3,
            "lora_rank": 16,
            "lora_alpha": 32,
        },
    )

    def score(retriever):
        retriever.index_bank(bank)
        return measure(search(retriever, data.real, bank, 64), data.real, set())["map25"]

    before = score(DenseRetriever.of(load_model(settings.model, runtime), settings))
    model = train_dense(settings, data, Rankings.empty(), job(tmp_path, runtime))
    save_retriever(model, settings, tmp_path / "saved")
    retriever = DenseRetriever.of(model, settings)
    assert score(retriever) > before + 0.15
    reopened = DenseRetriever.load(tmp_path / "saved", settings, runtime, bank)
    assert reopened.index == pytest.approx(
        retriever.index, abs=1e-4 if dtype == "float32" else 0.02
    )
    assert len((tmp_path / "curves/plots/metrics/loss.tsv").read_text().splitlines()) == 25


def test_a_long_query_loses_its_rationale_then_its_question_and_never_its_answers(models):
    retriever = DenseRetriever.of(load_model(models.encoder, FLOAT32), dense(query_tokens=64))
    row = {"question": "Start " + "the " * 10 + "end?", "correct": "12", "wrong": "21"}
    rows = [
        row | {"summary": "why " * 200},
        row | {"question": "Start " + "the " * 200 + "end?", "summary": "why"},
    ]
    mild, severe = retriever.texts.queries(schema.records(schema.distractors(rows)))
    assert mild.startswith(row["question"] + "\nCorrect: 12\nWrong: 21\nwhy")
    assert severe.startswith("Start the")
    assert severe.endswith("end?\nCorrect: 12\nWrong: 21")
    assert max(map(len, retriever.embedder.tokenize([mild, severe]))) <= 64


@pytest.mark.parametrize("answer", ["1 + " * 2000, "数" * 1500])
def test_an_answer_that_cannot_fit_is_shortened_and_changes_no_other_row(models, dataset, answer):
    retriever = DenseRetriever.of(load_model(models.encoder, FLOAT32), dense())
    retriever.index_bank(dataset.misconceptions[:4])
    row = {"question": "Why?", "correct": "12", "wrong": "21"}
    rows = schema.distractors([row, row | {"correct": answer, "wrong": f"{answer}0"}])
    assert retriever.texts.queries(schema.records(rows))[1].endswith("0")
    assert retriever.similarities(rows)[0] == pytest.approx(
        retriever.similarities(rows[:1])[0], abs=1e-5
    )


@pytest.mark.parametrize("units", ["words", "characters"])
def test_lexical_search_finds_shared_wording_whatever_the_batch(dataset, real, units):
    bank = dataset.misconceptions
    retriever = LexicalRetriever.fit(LexicalSettings(units=units), bank)
    rows = real[:20].assign(rationale=real["label"].map(schema.names_by_id(bank)))
    together = search(retriever, rows, bank, 64)
    assert measure(together, rows, set())["recall1"] >= 0.9
    np.testing.assert_array_equal(
        search(retriever, rows[7:8], bank, 64).log_probs[0], together.log_probs[7]
    )


def test_a_missing_model_and_a_model_of_the_wrong_kind_are_named(models, tmp_path):
    with pytest.raises(InputError, match="cannot load the model"):
        load_model(str(tmp_path), FLOAT32)
    with pytest.raises(InputError, match="cannot serve as a causal language model"):
        load_model(models.encoder, FLOAT32, causal=True)
