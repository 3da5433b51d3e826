"""Learning with no training: each confirmed wrong answer votes for its label, by how alike it is.

A vote is exp(a bias + a weighted sum of cosines), so it is large only when several aspects agree. A
misconception of probability p then gets p + votes × p ** power, and then all are normalised.
The numbers made the labels of Eedi's fold 0 likeliest in a simulated review.
"""

import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Sized
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from whywrong.data.contrast import contrast
from whywrong.data.rankings import Array
from whywrong.data.readable import readable
from whywrong.data.schema import Row
from whywrong.data.verdicts import Verdict, is_added, question_key
from whywrong.data.wording import Terms, with_carets

_WEIGHTS = np.array([8.2, 2.1, 0.8, 1.4, 1.3])
"""Of the question, the correct answer, the wrong one, the contrast's words and its phrases."""
_BIAS = -9.9
_SAME_QUESTION = -2.6  # A question's wrong answers look alike, and seldom share a label.
_LOCAL, _STRONG = (1, 0.2), (2.2, 0.6)
"""A factor on the votes, and the power. A strong model's doubt is harder to outvote."""
_ADDED_CHANCE = 0.1  # The p of a misconception that the model cannot know. This one is not fitted.
_WORD = re.compile(Terms().word_pattern)
_LONGEST = 2000

Aspects = tuple[tuple[str, ...], ...]


class Voters:
    """An inverted index that grows by one wrong answer in constant time."""

    def __init__(self) -> None:
        self._slots: dict[str, int] = {}
        self._postings = [defaultdict[str, "array[int]"](partial(array, "q")) for _ in _WEIGHTS]
        self._scales = [array("d") for _ in _WEIGHTS]
        self._siblings = defaultdict[str, list[int]](list)
        self._codes = array("i")  # Each slot's label, or 0 where its verdict was taken back.
        self._code_of = {"": 0}
        self._labels, self._added = [""], [False]  # By code.
        self._carriers = defaultdict[int, dict[str, None]](dict)

    def update(self, verdicts: Mapping[str, Verdict | None]) -> None:
        """By key. None takes a vote back."""
        for key, verdict in verdicts.items():
            if verdict and key not in self._slots:
                self._index(verdict)
            if (slot := self._slots.get(key)) is not None:
                label = verdict.label if verdict else ""
                if label not in self._code_of:
                    self._code_of[label] = len(self._labels)
                    self._labels.append(label)
                    self._added.append(is_added(label))
                self._carriers[self._codes[slot]].pop(key, None)
                self._codes[slot] = self._code_of[label]
                self._carriers[self._codes[slot]][key] = None

    def keys_of(self, label: str) -> Iterator[str]:
        """The latest first."""
        return reversed(self._carriers.get(self._code_of.get(label, -1), {}))

    def rerank(
        self, row: Row, key: str, ids: Array, log_probs: Array, strong: bool
    ) -> tuple[Array, Array]:
        """One row's ranking. A label that it lacked may push out the last."""
        if not self._slots or not (votes := self._votes(row, key)).any():
            return ids, log_probs
        listed = np.array([self._code_of.get(each, 0) for each in ids])
        own_votes, votes[listed] = votes[listed], 0
        others = np.flatnonzero(votes)
        chances, (factor, power) = np.exp(log_probs), _STRONG if strong else _LOCAL
        # An unlisted one is at most as likely as the last listed one.
        priors = np.concatenate(
            [chances, np.where(np.array(self._added)[others], _ADDED_CHANCE, chances[-1])]
        )
        gains = factor * np.concatenate([own_votes, votes[others]]) * priors**power
        after = (np.pad(chances, (0, len(others))) + gains) / (1 + gains.sum())
        best = np.argsort(-after, kind="stable")[: len(ids)]
        candidates = np.concatenate([ids, np.array(self._labels, object)[others]])
        return candidates[best], np.log(after[best].clip(1e-300))

    def _index(self, verdict: Verdict) -> None:
        slot = self._slots[verdict.key] = len(self._codes)
        self._codes.append(0)
        self._siblings[question_key(verdict.row)].append(slot)
        for terms, postings, scales in zip(
            aspects(verdict.row), self._postings, self._scales, strict=True
        ):
            scales.append(_scale(terms))
            for term in terms:
                postings[term].append(slot)

    def _votes(self, row: Row, key: str) -> Array:
        """By the labels' codes."""
        logits = np.full(len(self._codes), _BIAS)
        for terms, postings, scales, weight in zip(
            aspects(row), self._postings, self._scales, _WEIGHTS, strict=True
        ):
            found = b"".join(postings[term] for term in terms if term in postings)
            shared = np.bincount(np.frombuffer(found, np.int64), minlength=len(logits))
            logits += weight * _scale(terms) * shared * np.array(scales)
        logits[self._siblings.get(question_key(row), [])] += _SAME_QUESTION
        if key in self._slots:
            logits[self._slots[key]] = -np.inf
        votes = np.bincount(np.array(self._codes), np.exp(logits), len(self._labels))
        votes[0] = 0
        return votes


def closest(row: Row, examples: Sequence[Row]) -> Row:
    own = list(map(set, aspects(row)))

    def likeness(example: Row) -> float:
        pairs = zip(own, aspects(example), _WEIGHTS.tolist(), strict=True)
        return sum(w * len(a.intersection(b)) * _scale(a) * _scale(b) for a, b, w in pairs)

    return max(examples, key=likeness)


def aspects(row: Row) -> Aspects:
    return _aspects(row["question"], row["correct"], row["wrong"])


@lru_cache(maxsize=1 << 16)
def _aspects(*texts: str) -> Aspects:
    """By way of the sheet's text, so that a verdict votes alike whichever file it comes from."""
    question, correct, wrong = (with_carets(readable(text))[-_LONGEST:] for text in texts)
    phrases = contrast(question, correct, wrong)
    parts = re.sub(r"\d+", "0", question), correct, wrong, phrases
    found = [*map(_words_and_pairs, parts), set(filter(None, phrases.split("; ")))]
    return tuple(tuple(map(sys.intern, terms)) for terms in found)


def _words_and_pairs(text: str) -> set[str]:
    words = _WORD.findall(text.lower())
    return {*words, *map(" ".join, pairwise(words))}


def _scale(terms: Sized) -> float:
    return float(max(len(terms), 1) ** -0.5)
