"""The matching reranker: its fast paths against plain ones, and that it learns the error."""

import random

import numpy as np
import pandas as pd
import pytest
import torch

from projects import FLOAT32, job, save_reranker
from whywrong.data import schema
from whywrong.reranking.loading import load_reranker
from whywrong.reranking.matching.index import ExampleIndex
from whywrong.reranking.matching.network import MatchingNetwork
from whywrong.reranking.matching.settings import MatchingSettings
from whywrong.reranking.matching.training import training_lists
from whywrong.training.examples import TrainingData

SETTINGS = MatchingSettings(
    kind="matching", candidates="random", synthetic={"through": "imported"}, networks=2
)
ERRORS = {"a": lambda n: -n, "b": lambda n: 10 * n, "c": lambda n: n + 1}
TOPICS = ["area", "speed", "mean", "angle"]
NAMES = [f"{topic}{error}" for topic in TOPICS for error in ERRORS]
BANK = schema.misconceptions({"id": name, "name": name} for name in [*NAMES, "unseen"])


def answers(count, seed):
    """A label is a topic and an error, and its name matches no word of the question."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        topic, right = TOPICS[number % len(TOPICS)], rng.randrange(12, 999)
        shared = {"question_id": f"{seed}-{number}", "question": f"Find the {topic}."}
        shared |= {"source": "real", "correct": str(right), "construct": f"skill {number // 2}"}
        rows += [
            shared | {"wrong": str(error(right)), "label": topic + key}
            for key, error in ERRORS.items()
        ]
    return schema.distractors(rows)


def index_of(rows):
    return ExampleIndex.build(SETTINGS, rows, list(rows["label"]), NAMES)


def trained(rows, folder):
    data = TrainingData(rows, rows[:0], rows[:0], BANK)
    return load_reranker(save_reranker(SETTINGS, data, job(folder), folder / "model"), FLOAT32)


def test_it_learns_topic_and_error_together_and_scores_each_pair_alone(tmp_path):
    reranker, new = trained(answers(24, 0), tmp_path), answers(8, 1)
    rows, names = schema.records(new), list(BANK["name"])
    scores = np.array(reranker.scores(rows, [names] * len(rows)))
    assert [names[at] for at in scores.argmax(axis=1)] == list(new["label"])
    (alone,) = reranker.scores(rows[5:6], [["unseen", names[4], "of another bank"]])
    np.testing.assert_allclose(alone[:2], scores[5, [-1, 4]], atol=1e-5)
    assert np.isfinite(alone).all()


def test_one_labelled_row_is_enough_to_train(tmp_path):
    (scores,) = trained(answers(1, 0)[:1], tmp_path).scores(
        schema.records(answers(1, 1))[:1], [NAMES]
    )
    assert np.isfinite(scores).all()


def test_cosines_and_the_batched_network_equal_plain_loops(real):
    rows = real[:30].assign(label=(NAMES[:10] * 3))
    index, queries = index_of(rows), schema.records(real[30:33])
    batch = list(index.evidence(queries, [NAMES] * 3))
    fields = [SETTINGS.query.fields(row) for row in [queries[0], *schema.records(rows)]]
    for column, aspect in enumerate(SETTINGS.aspects):
        vectorizer = aspect.vectorizer().set_params(vocabulary=index.by_example.terms[column])
        vectorizer.idf_ = index.by_example._vectorizers[column].idf_
        vectors = vectorizer.transform(map(aspect.of, fields)).toarray()
        own = batch[0].cosines[batch[0].owners == 2, column]
        np.testing.assert_allclose(own, vectors[1:][2::10] @ vectors[0], atol=1e-6)

    torch.manual_seed(0)
    network = MatchingNetwork(SETTINGS)

    def plain(evidence, at):
        cosines, names = (
            (torch.tensor(values).sqrt() - 0.15) / 0.2
            for values in (evidence.cosines[evidence.owners == at], evidence.names[at])
        )
        cast = network.vote(torch.cat([cosines, torch.ones(len(cosines), 1)], dim=1))
        votes = (cast.exp().sum(0) + 0.05).log()
        counts = torch.tensor([len(cosines), 0.0]).log1p()
        pools = [cosines.amax(0), cosines.mean(0)] if len(cosines) else [cosines.sum(0)] * 2
        return network.weigh(torch.cat([votes, counts, *pools, names]))[0] + votes[0]

    expected = torch.stack([plain(each, at) for each in batch for at in range(len(NAMES))])
    torch.testing.assert_close(network(batch), expected)


@pytest.mark.parametrize("source", ["real", "imported"])
def test_a_training_row_is_never_shown_its_own_question_nor_a_real_one_its_construct(source):
    rows = pd.concat([answers(2, 0).assign(source=source), answers(1, 1).assign(construct="other")])
    rows = rows.reset_index(drop=True)
    (first,) = training_lists(SETTINGS, index_of(rows), rows, [0], NAMES)
    assert len(first.evidence.owners) == (3 if source == "real" else 6)
    assert (first.evidence.owners == first.answer).sum() == 1
