"""Soft labels: teacher rerankers' scores for each training row's label and hardest negatives."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from whywrong.data.rankings import Rankings, best_first
from whywrong.reranking.interface import Reranker
from whywrong.reranking.steps import Scoring
from whywrong.reranking.windows import score_window
from whywrong.training.examples import TrainingData


def teach(
    teachers: list[str],
    depth: int,
    load: Callable[[str], Reranker],
    data: TrainingData,
    candidates: Rankings,
) -> Rankings:
    rows = pd.concat([data.real, data.accepted])
    found = candidates.select(rows["id"])
    ids = found.misconceptions[:, :depth].copy()
    labels = rows["label"].to_numpy(object)
    missing = (ids != labels[:, None]).all(axis=1)
    ids[missing, -1] = labels[missing]
    step = Scoring(last=depth, models=teachers)
    listed = Rankings(found.distractors, ids, np.zeros(ids.shape))
    scores = score_window(step, load, rows, data.misconceptions, set(), listed)
    return best_first(scores.distractors, ids, scores.log_probs, depth)
