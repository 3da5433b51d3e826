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
from whywrong.retrieval.late_interaction import TokenIndex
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
        self.token_index: TokenIndex | None = None

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, bank: pd.DataFrame | None = None) -> Self:
        """Ready to search `bank`, or else the bank whose vectors were saved with it."""
        encoding = Encoding.model_validate(read_json(folder / _RECORD))
        retriever = cls(load_model(str(folder), runtime), encoding)
        if bank is None:
            arrays = load_file(folder / _INDEX)
            retriever.index = arrays.pop("vectors").astype(np.float64)
            retriever.token_index = TokenIndex(**arrays) if arrays else None
        else:
            retriever.index_bank(bank)
        return retriever

    def save(self, folder: Path) -> None:
        self.embedder.model.save(folder)
        write_json(folder / _RECORD, self.encoding.model_dump(include={*Encoding.model_fields}))

    def save_index(self, folder: Path) -> None:
        tokens = vars(self.token_index) if self.token_index else {}
        save_file({"vectors": self.index.astype(np.float32), **tokens}, folder / _INDEX)

    def index_bank(self, bank: pd.DataFrame) -> None:
        texts = self.label_texts(records(bank))
        if self.encoding.late_interaction:
            vectors, tokens = self.embedder.embed_tokens(texts)
            self.token_index = TokenIndex.build(self.embedder.tokenize(texts), tokens)
        else:
            vectors = self.embedder.embed(texts, "Embedding the bank")
        if self.encoding.explanation == "averaged":
            explained, notes = self._views(self.encoding.label_prefix, bank["explanation"])
            if explained:
                vectors[explained] += self.embedder.embed(notes, "Embedding explanations")
        self.index = _unit(vectors).astype(np.float64)

    def similarities(self, rows: pd.DataFrame) -> Array:
        encoding = self.encoding
        vectors, tokens = self.embedder.embed_tokens(self.query_texts(records(rows)))
        if encoding.conclusion_weight and encoding.query.rationale != "none":
            ends = [
                encoding.query.clean(text)[-_CONCLUSION_CHARACTERS:] for text in rows["rationale"]
            ]
            concluded, texts = self._views(encoding.query_prefix, ends)
            if concluded:
                for row, vector, more in zip(
                    concluded, *self.embedder.embed_tokens(texts), strict=True
                ):
                    vectors[row] += encoding.conclusion_weight * vector
                    tokens[row] = np.concatenate([tokens[row], more])
        cosines = _unit(vectors).astype(np.float64) @ self.index.T
        if not self.token_index:
            return cosines
        matches = np.stack(list(map(self.token_index.match, tokens, cosines)))
        return cosines + encoding.late_interaction * (matches - cosines)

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

    def _views(self, prefix: str, texts: Iterable[str]) -> tuple[list[int], list[str]]:
        """The positions of the texts that are not empty, and those texts, ready to embed."""
        present = {position: text for position, text in enumerate(texts) if text}
        return list(present), self.short_texts(prefix, ((text, "") for text in present.values()))


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
