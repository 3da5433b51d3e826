"""Find questions that are copies or near copies of each other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from whywrong.data.rankings import Array
from whywrong.data.wording import character_grams, wording

_ALIKE = 0.8
"""The cosine of two questions' character 4-grams from which they are worded alike."""
_LOOSELY_ALIKE = 0.4
"""The same for questions that also have the same numbers and share a wrong answer."""
_BLOCK_CELLS = 1 << 22


def copy_groups(rows: pd.DataFrame) -> Array:
    """For each wrong answer, a number that it shares with every copy of its question.

    Copies have the same wording, or the same right answer and nearly the same wording. A question
    with no number in it, such as "Which is prime?", is made by its options, so it is a copy only of
    one with the same right answer or a shared wrong one.
    """
    if rows.empty:
        return np.empty(0, int)
    numbers, _ = pd.factorize(rows["question_id"])
    first = rows.drop_duplicates("question_id")
    texts = [wording(text) for text in first["question"]]
    wrong: list[set[str]] = [set() for _ in texts]
    for number, answer in zip(numbers.tolist(), rows["wrong"], strict=True):
        wrong[number].add(wording(answer))

    by_key: dict[tuple[str, str], list[int]] = defaultdict(list)
    by_answer: dict[str, dict[str, int]] = defaultdict(dict)
    for number, (text, correct) in enumerate(zip(texts, first["correct"], strict=True)):
        for answer in [""] if re.search(r"\d", text) else [wording(correct), *wrong[number]]:
            by_key[text, answer].append(number)
        by_answer[wording(correct)].setdefault(text, number)
    pairs = [(same[0], other) for same in by_key.values() for other in same]
    grams = character_grams(texts)
    values = [re.findall(r"\d+", text) for text in texts]
    for members in (list(each.values()) for each in by_answer.values() if len(each) > 1):
        pairs += [
            (a, b)
            for a, b, cosine in _alike(grams, np.array(members))
            if cosine >= _ALIKE or (values[a] and values[a] == values[b] and wrong[a] & wrong[b])
        ]
    return linked(pairs, len(texts))[numbers]


def linked(pairs: list[tuple[int, int]], count: int) -> Array:
    """For each of `count` items, a number that it shares with all those that pairs link it to."""
    ends = np.array(pairs, dtype=int).reshape(-1, 2).T
    links = coo_matrix((np.ones(len(pairs), bool), tuple(ends)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _alike(grams: Any, members: Array) -> Iterator[tuple[int, int, float]]:
    """Each member with its few closest, which is enough to chain a larger family together."""
    own, step = grams[members], max(1, _BLOCK_CELLS // len(members))
    for at in range(0, len(members), step):
        cosines = (own[at : at + step] @ own.T).toarray()
        for row, closest in enumerate(np.argsort(-cosines, axis=1)[:, :8]):
            for other in closest[cosines[row, closest] >= _LOOSELY_ALIKE]:
                yield members[at + row], members[other], cosines[row, other]
