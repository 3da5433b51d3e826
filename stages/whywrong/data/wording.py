"""How alike two texts are in their wording."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from pydantic import Field

from whywrong.data.rankings import Array
from whywrong.data.text import plain
from whywrong.settings import Count, Settings

_BLOCK_CELLS = 1 << 22


class Terms(Settings):
    """What TF-IDF counts. Among words it counts numbers and operators."""

    word_pattern: str = r"[^\W\d]+|\d+|[^\w\s.,:]"
    word_ngrams: list[Count] = Field([1, 2], min_length=2, max_length=2)
    character_ngrams: list[Count] = Field([4, 5], min_length=2, max_length=2)

    def vectorizer(self, units: Literal["words", "characters"]) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer  # Takes a second to import.

        options: dict[str, dict[str, Any]] = {
            "words": {"ngram_range": tuple(self.word_ngrams), "token_pattern": self.word_pattern},
            "characters": {"ngram_range": tuple(self.character_ngrams), "analyzer": "char_wb"},
        }
        return TfidfVectorizer(sublinear_tf=True, **options[units])


def wording(text: str) -> str:
    """Without markup, case, spaces or closing punctuation.

    >>> wording(r"What is \\( 3 \\times 4 \\) ?") == wording("what is 3×4")
    True
    """
    text = unspaced(text.lower()).casefold().rstrip(".?")
    return re.sub(r"(?<=[a-z]{2})!+$", "", text)  # Not a factorial.


def unspaced(text: str) -> str:
    """As plain maths. A space between digits stays, since 2 1/2 is not 21/2."""
    return re.sub(r"(?<!\d) | (?!\d)", "", with_carets(text))


def with_carets(text: str) -> str:
    """As plain maths, with every power written one way."""
    return " ".join(plain(text).replace("²", "^2 ").replace("³", "^3 ").split())


def character_grams(wordings: Iterable[str]) -> Any:
    """Sparse unit vectors of each text's character 4-grams."""
    from sklearn.feature_extraction.text import HashingVectorizer  # Takes a second to import.

    grams = HashingVectorizer(
        analyzer="char", ngram_range=(4, 4), binary=True, alternate_sign=False
    )
    return grams.transform(f"^^{text}$$" for text in wordings)


def most_alike(texts: Iterable[str], known: Iterable[str], count: int = 1) -> tuple[Array, Array]:
    """Positions in `known` and cosines of character 4-grams, both [texts, count], best first."""
    left, right = (list(map(wording, side)) for side in (texts, known))
    count = min(count, len(right))
    positions, cosines = np.zeros((len(left), count), int), np.zeros((len(left), count))
    if left and right:
        queries, index = character_grams(left), character_grams(right).T.tocsr()
        step = max(1, _BLOCK_CELLS // len(right))
        for block in (slice(at, at + step) for at in range(0, len(left), step)):
            scores = (queries[block] @ index).toarray()
            for place in range(count):
                positions[block, place], cosines[block, place] = scores.argmax(1), scores.max(1)
                np.put_along_axis(scores, positions[block, place, None], -1, axis=1)
    return positions, cosines
