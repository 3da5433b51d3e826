"""A retriever that compares embeddings of the wrong answer and of each misconception."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from whywrong.backends.embedding import Embedder
from whywrong.backends.loading import Model, load_model
from whywrong.backends.settings import Inference, Runtime
from whywrong.backends.weights import locate
from whywrong.data.rankings import Array
from whywrong.data.schema import records
from whywrong.retrieval.late_interaction import TokenIndex
from whywrong.retrieval.settings import Encoding, write_encoding
from whywrong.retrieval.texts import Texts

_INDEX = "bank.safetensors"


class DenseRetriever:
    def __init__(self, embedder: Any, encoding: Encoding) -> None:
        """`embedder` is an `Embedder` or, without late interaction, a `VllmEmbedder`."""
        self.embedder = embedder
        self.encoding = encoding
        self.texts = Texts(encoding, embedder.tokenizer, embedder.max_tokens)
        self.index: Array = np.empty((0, 0))  # [bank, hidden]
        self.token_index: TokenIndex | None = None

    @classmethod
    def of(cls, model: Model, encoding: Encoding) -> Self:
        return cls(embedder_for(model, encoding), encoding)

    @classmethod
    def load(
        cls,
        folder: Path,
        encoding: Encoding,
        runtime: Runtime,
        bank: pd.DataFrame | None = None,
        inference: Inference | None = None,
    ) -> Self:
        """Ready to search `bank`, or else the bank whose vectors were saved with it."""
        weights = locate(str(folder))
        pooled_only = (
            encoding.pooling == "last" and encoding.normalize and not encoding.late_interaction
        )
        if inference and pooled_only and inference.uses_vllm(weights.layers, weights.quantized):
            from whywrong.backends.vllm_model import VllmEmbedder  # An extra.

            retriever = cls(VllmEmbedder(str(folder), inference, runtime), encoding)
        else:
            retriever = cls.of(load_model(str(folder), runtime), encoding)
        if bank is None:
            arrays = load_file(folder / _INDEX)
            retriever.index = arrays.pop("vectors").astype(np.float64)
            retriever.token_index = TokenIndex(**arrays) if arrays else None
        else:
            retriever.index_bank(bank)
        return retriever

    def for_bank(self, bank: pd.DataFrame) -> Self:
        """Another retriever on the same weights."""
        retriever = type(self)(self.embedder, self.encoding)
        retriever.index_bank(bank)
        return retriever

    def close(self) -> None:
        self.embedder.close()

    def save_index(self, folder: Path) -> None:
        tokens = vars(self.token_index) if self.token_index else {}
        save_file({"vectors": self.index.astype(np.float32), **tokens}, folder / _INDEX)

    @torch.inference_mode()
    def index_bank(self, bank: pd.DataFrame) -> None:
        entries = records(bank)
        texts = self.texts.labels(entries)
        if self.encoding.late_interaction:
            rows = self.embedder.tokenize(texts)
            states = self.embedder.states(rows, title="Embedding the bank")
            vectors = self.embedder.pool(rows, states).cpu().numpy()
            self.token_index = TokenIndex.build(rows, states)
        else:
            vectors = self.embedder.embed(texts, "Embedding the bank")
        if notes := self.texts.explanations(entries):
            vectors[list(notes)] += self.embedder.embed([*notes.values()], "Embedding explanations")
            vectors[list(notes)] /= 2
        self.index = unit_length(vectors, self.encoding.normalize).astype(np.float64)

    def similarities_of(self, description: str) -> Array:
        """[bank], for words that describe a misconception, and not a wrong answer."""
        texts = self.texts.labels([{"name": description, "explanation": ""}])
        return self.index @ unit_length(self.embedder.embed(texts, None))[0]

    @torch.inference_mode()
    def similarities(self, rows: pd.DataFrame) -> Array:
        queries, encoding = records(rows), self.encoding
        ends = self.texts.conclusions(queries)
        texts = [*self.texts.queries(queries), *ends.values()]
        states: list[Tensor] = []
        if self.token_index:
            ids = self.embedder.tokenize(texts)
            states = self.embedder.states(ids)
            vectors = self.embedder.pool(ids, states).cpu().numpy()
        else:
            vectors = self.embedder.embed(texts, None)
        vectors[list(ends)] += encoding.conclusion_weight * vectors[len(queries) :]
        scores = unit_length(vectors[: len(queries)]).astype(np.float64) @ self.index.T
        if self.token_index:
            more = dict(zip(ends, states[len(queries) :], strict=True))
            for row, cosines in enumerate(scores):
                tokens = torch.cat([states[row], more[row]]) if row in more else states[row]
                matches = self.token_index.match(normalize(tokens).cpu(), cosines)
                cosines += encoding.late_interaction * (matches - cosines)
        return scores


def embedder_for(model: Model, encoding: Encoding) -> Embedder:
    return Embedder(model, encoding.pooling, encoding.normalize, encoding.answer_apart)


def save_retriever(model: Model, encoding: Encoding, folder: Path) -> None:
    model.save(folder)
    write_encoding(encoding, folder)


def unit_length(vectors: Any, each: bool = True) -> Any:
    """Of an array or a tensor. Vectors that are all scaled alike still rank by dot product."""
    lengths = (vectors * vectors).sum(axis=1, keepdims=True) ** 0.5
    return vectors / (lengths if each else lengths.mean())
