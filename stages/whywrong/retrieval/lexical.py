"""A retriever that compares TF-IDF vectors. It learns from the bank alone, with no labels."""

from typing import Literal

import pandas as pd

from whywrong.corpus.likeness import tfidf
from whywrong.corpus.queries import QueryView, query_text
from whywrong.corpus.rankings import Array
from whywrong.corpus.schema import records
from whywrong.support.params import Settings


class LexicalSettings(Settings):
    units: Literal["words", "characters"]
    query: QueryView
    explanations: bool


class LexicalRetriever:
    def __init__(self, settings: LexicalSettings, bank: pd.DataFrame) -> None:
        self.view = settings.query
        self.vectorizer = tfidf(settings.units)
        names = bank["name"].map(self.view.clean)
        notes = bank["explanation"].map(self.view.clean) if settings.explanations else ""
        explained = self.vectorizer.fit_transform(names + " " + notes)
        # The name counts for half, however long its explanation is.
        self.index = ((explained + self.vectorizer.transform(names)) / 2).T.tocsr()

    def similarities(self, rows: pd.DataFrame) -> Array:
        texts = [query_text(self.view.fields(row)) for row in records(rows)]
        return (self.vectorizer.transform(texts) @ self.index).toarray()
