"""TF-IDF in several aspects side by side, so that one product gives a text's cosines in all."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import block_diag, csr_matrix, hstack

from whywrong.data.rankings import Array
from whywrong.data.schema import Row
from whywrong.reranking.matching.settings import Aspect

Texts = Sequence[list[str]]
"""For each aspect, a text of each item."""


def texts_of(aspects: Sequence[Aspect], fields: Sequence[Row]) -> Texts:
    return [[aspect.of(row) for row in fields] for aspect in aspects]


class AspectVectorizer:
    def __init__(self, aspects: Sequence[Aspect], terms: list[list[str]], rarities: Array) -> None:
        self.terms = terms
        self.rarities = rarities  # [the terms of all aspects]
        self._vectorizers = [aspect.vectorizer() for aspect in aspects]
        each = np.split(rarities, np.cumsum([*map(len, terms)])[:-1])
        for vectorizer, own, idf in zip(self._vectorizers, terms, each, strict=True):
            vectorizer.set_params(vocabulary=own).idf_ = idf

    @classmethod
    def fit(cls, aspects: Sequence[Aspect], texts: Texts) -> Self:
        fitted = [
            aspect.vectorizer().fit([*own, "so that no aspect is without terms"])
            for aspect, own in zip(aspects, texts, strict=True)
        ]
        terms = [each.get_feature_names_out().tolist() for each in fitted]
        return cls(aspects, terms, np.concatenate([each.idf_ for each in fitted]))

    def queries(self, texts: Texts) -> csr_matrix:
        """[items, terms]"""
        return hstack(self._vectors(texts), "csr")

    def keys(self, texts: Texts) -> csr_matrix:
        """[items × aspects, terms], with an item's aspects in neighbouring rows."""
        stacked = block_diag(self._vectors(texts), "csr")
        return stacked[np.arange(stacked.shape[0]).reshape(len(texts), -1).T.ravel()]

    def cosines(self, keys: csr_matrix, items: Array | None, query: csr_matrix) -> Array:
        """[items, aspects], for one query. With no items named, it compares all."""
        count = len(self.terms)
        if items is not None:
            keys = keys[(count * items[:, None] + np.arange(count)).ravel()]
        return (keys @ query.toarray()[0]).reshape(-1, count)

    def _vectors(self, texts: Texts) -> list[Any]:
        return [each.transform(own) for each, own in zip(self._vectorizers, texts, strict=True)]
