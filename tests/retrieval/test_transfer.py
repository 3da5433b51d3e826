"""Ranking another bank by way of the model's own."""

import numpy as np
import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.retrieval.transfer import TransferRetriever

OWN = [str(number) for number in range(40)]


def favouring(rows):
    """Each row's id is its likeliest misconception."""
    ids = rows["id"].to_numpy(object)
    listed = np.array([[key, "39"] for key in ids], object)
    return Rankings(ids, listed, np.log([[0.8, 0.2]] * len(ids)))


def test_each_misconception_gets_the_probability_of_its_relatives_and_a_vague_one_does_not_win():
    own = np.eye(len(OWN))
    other = np.stack([own[3], own[7], own[39], own.mean(axis=0), own[20]])
    retriever = TransferRetriever(favouring, OWN, own, other)
    scores = retriever.similarities(pd.DataFrame({"id": ["7", "3"]}))
    assert (-scores).argsort()[:, :3].tolist() == [[1, 2, 3], [0, 2, 3]]
    assert np.isfinite(scores).all()
    np.testing.assert_array_equal(retriever.similarities(pd.DataFrame({"id": ["3"]})), scores[1:])
