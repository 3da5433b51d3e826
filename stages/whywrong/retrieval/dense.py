"""A retriever that compares embeddings of the wrong answer and of each misconception."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from whywrong.corpus.queries import SHORTEN, query_text
from whywrong.corpus.rankings import Array
from whywrong.corpus.schema import Row, records
from whywrong.engines.embedding import Embedder
from whywrong.engines.loading import Model, load_model
from whywrong.engines.settings import Runtime
from whywrong.engines.tokens import fit
from whywrong.retrieval.settings import Encoding
from whywrong.support.files import read_json, write_json

_RECORD = "retriever.json"
_INDEX = "bank.safetensors"
_CONCLUSION_CHARACTERS = 500
_SPECIAL_TOKENS = 4


class DenseRetriever:
    def __init__(self, model: Model, encoding: Encoding) -> None:
        self.embedder = Embedder(model, encoding.pooling)
        self.encoding = encoding
        self.index: Array = np.empty((0, 0))  # [bank, hidden]

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, bank: pd.DataFrame | None = None) -> Self:
        """Ready to search `bank`, or else the bank whose vectors were saved with it."""
        encoding = Encoding.model_validate(read_json(folder / _RECORD))
        retriever = cls(load_model(str(folder), runtime), encoding)
        if bank is None:
            retriever.index = load_file(folder / _INDEX)["vectors"].astype(np.float64)
        else:
            retriever.index_bank(bank)
        return retriever

    def save(self, folder: Path) -> None:
        self.embedder.model.save(folder)
        write_json(folder / _RECORD, self.encoding.model_dump(include={*Encoding.model_fields}))

    def save_index(self, folder: Path) -> None:
        save_file({"vectors": self.index.astype(np.float32)}, folder / _INDEX)

    def index_bank(self, bank: pd.DataFrame) -> None:
        entries = records(bank)
        vectors = self.embedder.embed(self.label_texts(entries), "Embedding the bank")
        if self.encoding.explanation == "averaged":
            notes = [entry["explanation"] for entry in entries]
            vectors = self._blend(vectors, notes, self.encoding.label_prefix, 1.0)
        self.index = vectors.astype(np.float64)

    def encode(self, rows: pd.DataFrame) -> Array:
        vectors = self.embedder.embed(self.query_texts(records(rows)), "Embedding answers")
        if self.encoding.conclusion_weight and self.encoding.query.rationale != "none":
            ends = [
                self.encoding.query.clean(text)[-_CONCLUSION_CHARACTERS:]
                for text in rows["rationale"]
            ]
            vectors = self._blend(
                vectors, ends, self.encoding.query_prefix, self.encoding.conclusion_weight
            )
        return vectors

    def similarities(self, vectors: Array) -> Array:
        return vectors.astype(np.float64) @ self.index.T

    def query_texts(self, rows: Iterable[Row]) -> list[str]:
        return fit(
            self.embedder.model.tokenizer,
            lambda fields: self.encoding.query_prefix + query_text(fields),
            map(self.encoding.query.fields, rows),
            SHORTEN,
            self._budget(self.encoding.query_tokens),
        )

    def label_texts(self, entries: Iterable[Row]) -> list[str]:
        appended = self.encoding.explanation == "appended"
        pairs = ((entry["name"], entry["explanation"] if appended else "") for entry in entries)
        return self.short_texts(self.encoding.label_prefix, pairs)

    def short_texts(self, prefix: str, pairs: Iterable[tuple[str, str]]) -> list[str]:
        """Each pair as one text of at most `label_tokens`. Its second part gives way first."""
        clean = self.encoding.query.clean
        return fit(
            self.embedder.model.tokenizer,
            lambda parts: prefix + f"{parts['first']}\n{parts['second']}".strip(),
            ({"first": clean(first), "second": clean(second)} for first, second in pairs),
            ["second", "first"],
            self._budget(self.encoding.label_tokens),
        )

    def _budget(self, wanted: int) -> int:
        return min(wanted, self.embedder.model.max_tokens - _SPECIAL_TOKENS)

    def _blend(self, vectors: Array, texts: list[str], prefix: str, weight: float) -> Array:
        """Add a second view to each vector whose text is not empty."""
        present = [position for position, text in enumerate(texts) if text]
        if not present:
            return vectors
        views = self.embedder.embed(self.short_texts(prefix, ((texts[i], "") for i in present)))
        blended = vectors[present] + weight * views
        vectors[present] = blended / np.linalg.norm(blended, axis=1, keepdims=True)
        return vectors
