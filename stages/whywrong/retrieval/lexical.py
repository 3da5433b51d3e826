"""A retriever that compares TF-IDF vectors: of the bank's text, and of its labelled examples."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix

from whywrong.data.queries import QueryView, without_rationale
from whywrong.data.rankings import Array
from whywrong.data.schema import names_by_id, records, text_table
from whywrong.data.wording import Terms
from whywrong.files import read_json, write_json
from whywrong.settings import Mark, Settings

_INDEX, _TERMS = "bank.safetensors", "terms.json"
_EXAMPLE_COLUMNS = ["text", "name"]
_PARTS = ("data", "indices", "indptr")


class LexicalSettings(Settings):
    units: Literal["words", "characters"] = "words"
    """words or characters."""
    query: QueryView = QueryView(rationale="long")
    explanations: bool = True
    """Whether a misconception's explanation is searched as well as its name."""
    examples: float = Field(0, ge=0, lt=1)
    """The share of a misconception's vector that comes from the training rows that carry it."""
    terms: Annotated[Terms, Mark.UNLISTED] = Terms()


class LexicalRetriever:
    def __init__(self, settings: LexicalSettings, vectorizer: Any, index: csr_matrix) -> None:
        self.view = settings.query
        self.vectorizer = vectorizer
        self.index = index  # [terms, bank]

    @classmethod
    def fit(
        cls, settings: LexicalSettings, bank: pd.DataFrame, examples: pd.DataFrame | None = None
    ) -> Self:
        """`examples` are from `example_texts`. A misconception with none keeps its own vector."""
        view, vectorizer = settings.query, settings.terms.vectorizer(settings.units)
        names = bank["name"].map(view.clean)
        notes = bank["explanation"].map(view.clean) if settings.explanations else ""
        examples = text_table([], _EXAMPLE_COLUMNS) if examples is None else examples
        carried = examples.merge(bank[["name"]].assign(place=range(len(bank))))
        vectors = vectorizer.fit_transform([*(names + " " + notes), *carried["text"]])
        # The name counts for half, however long its explanation is.
        index = (vectors[: len(bank)] + vectorizer.transform(names)) / 2
        if len(carried):
            index = _with_examples(
                index, vectors[len(bank) :], [*carried["place"]], settings.examples
            )
        return cls(settings, vectorizer, index.T.tocsr())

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


def example_texts(
    settings: LexicalSettings, rows: pd.DataFrame, bank: pd.DataFrame
) -> pd.DataFrame:
    """Each labelled row as a query without a rationale, with its misconception's name."""
    view, name_of = settings.query, names_by_id(bank)
    found = (
        {"text": view.text(view.fields(without_rationale(row))), "name": name_of[row["label"]]}
        for row in (records(rows) if settings.examples else [])
        if row["label"] in name_of
    )
    return text_table(found, _EXAMPLE_COLUMNS)


def _with_examples(index: Any, examples: Any, labels: list[int], share: float) -> Any:
    from sklearn.preprocessing import normalize  # Slow to import.

    count = len(labels)
    carries = csr_matrix((np.ones(count), (labels, range(count))), (index.shape[0], count))
    shares = share * (carries.getnnz(axis=1) > 0)[:, None]
    return index.multiply(1 - shares) + normalize(carries @ examples).multiply(shares)
