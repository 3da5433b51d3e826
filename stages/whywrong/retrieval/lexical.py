"""A retriever that compares TF-IDF vectors. It learns from the bank alone, with no labels."""

from typing import Any, Literal

import pandas as pd

from whywrong.corpus.queries import QueryView, query_text
from whywrong.corpus.rankings import Array
from whywrong.corpus.schema import records
from whywrong.support.params import Settings

_UNITS: dict[str, dict[str, Any]] = {
    "words": {"ngram_range": (1, 2), "token_pattern": r"[^\W\d]+|\d+|[^\w\s.,:]"},
    "characters": {"ngram_range": (4, 5), "analyzer": "char_wb"},
}


class LexicalSettings(Settings):
    units: Literal["words", "characters"]
    query: QueryView
    explanations: bool


class LexicalRetriever:
    def __init__(self, settings: LexicalSettings, bank: pd.DataFrame) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer  # Takes a second to import.

        self.view = settings.query
        self.vectorizer = TfidfVectorizer(sublinear_tf=True, **_UNITS[settings.units])
        names = bank["name"].map(self.view.clean)
        notes = bank["explanation"].map(self.view.clean) if settings.explanations else ""
        explained = self.vectorizer.fit_transform(names + " " + notes)
        # The name counts for half, however long its explanation is.
        self.index = ((explained + self.vectorizer.transform(names)) / 2).T.tocsr()

    def encode(self, rows: pd.DataFrame) -> Array:
        return self.vectorizer.transform(
            [query_text(self.view.fields(row)) for row in records(rows)]
        )

    def similarities(self, vectors: Array) -> Array:
        return (vectors @ self.index).toarray()
