"""Group training rows by question, and questions by their topics and misconceptions."""

import random

import numpy as np

from whywrong.data.rankings import top_positions
from whywrong.data.schema import Row
from whywrong.data.wording import Terms
from whywrong.training.examples import by_question

_CHOICE = 3  # Companions are drawn from this many times as many, so that epochs differ.
_POOL = 8192  # Questions that are compared with each other, which bounds the time for each.


def related_rows(
    rows: list[Row], names: list[str], size: int, rng: random.Random
) -> list[list[int]]:
    """Positions in `rows`, in groups of `size` whole questions. `names` are the rows' labels."""
    questions = by_question(rows, rng)
    if size == 1 or not questions:
        return questions
    texts = [
        " ".join([rows[own[0]]["subject"], rows[own[0]]["construct"], *(names[at] for at in own)])
        for own in questions
    ]
    vectors = Terms(word_ngrams=[1, 1]).vectorizer("words").fit_transform(texts)
    groups = []
    for start in range(0, len(questions), _POOL):
        pool = vectors[start : start + _POOL]
        free = np.ones(pool.shape[0], bool)
        for first in range(len(free)):
            if free[first]:
                free[first] = False
                cosines = np.where(free, pool @ pool[first].toarray()[0], -1)
                near = [at for at in top_positions(cosines, _CHOICE * (size - 1)) if free[at]]
                members = [first, *rng.sample(near, min(len(near), size - 1))]
                free[members] = False
                groups.append([at for member in members for at in questions[start + member]])
    return groups
