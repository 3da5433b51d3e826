"""A retriever that compares TF-IDF vectors. It learns from the bank alone, with no labels."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix

from whywrong.data.queries import QueryView
from whywrong.data.rankings import Array
from whywrong.data.schema import records
from whywrong.data.wording import Terms
from whywrong.files import read_json, write_json
from whywrong.settings import Mark, Settings

_INDEX, _TERMS = "bank.safetensors", "terms.json"
_PARTS = ("data", "indices", "indptr")


class LexicalSettings(Settings):
    units: Literal["words", "characters"] = "words"
    """words or characters."""
    query: QueryView = QueryView(rationale="long")
    explanations: bool = True
    """Whether a misconception's explanation is searched as well as its name."""
    terms: Annotated[Terms, Mark.UNLISTED] = Terms()


class LexicalRetriever:
    def __init__(self, settings: LexicalSettings, vectorizer: Any, index: csr_matrix) -> None:
        self.view = settings.query
        self.vectorizer = vectorizer
        self.index = index  # [terms, bank]

    @classmethod
    def fit(cls, settings: LexicalSettings, bank: pd.DataFrame) -> Self:
        vectorizer = settings.terms.vectorizer(settings.units)
        names = bank["name"].map(settings.query.clean)
        notes = bank["explanation"].map(settings.query.clean) if settings.explanations else ""
        explained = vectorizer.fit_transform(names + " " + notes)
        # The name counts for half, however long its explanation is.
        return cls(settings, vectorizer, ((explained + vectorizer.transform(names)) / 2).T.tocsr())

    @classmethod
    def load(cls, settings: LexicalSettings, folder: Path) -> Self:
        """Fitting again would take half a second for each thousand explained misconceptions."""
        arrays = load_file(folder / _INDEX)
        vectorizer = settings.terms.vectorizer(settings.units).set_params(
            vocabulary=read_json(folder / _TERMS)
        )
        vectorizer.idf_ = arrays["idf"]
        parts = tuple(arrays[name] for name in _PARTS)
        return cls(settings, vectorizer, csr_matrix(parts, shape=tuple(arrays["shape"])))

    def save(self, folder: Path) -> None:
        write_json(folder / _TERMS, list(self.vectorizer.get_feature_names_out()))
        arrays = {name: getattr(self.index, name) for name in _PARTS}
        arrays |= {"idf": self.vectorizer.idf_, "shape": np.array(self.index.shape)}
        save_file(arrays, folder / _INDEX)

    def similarities(self, rows: pd.DataFrame) -> Array:
        texts = [self.view.text(self.view.fields(row)) for row in records(rows)]
        return (self.vectorizer.transform(texts) @ self.index).toarray()
