"""Compare short texts by meaning with a pretrained encoder, which loads only when asked."""

import threading
from typing import TYPE_CHECKING

from whywrong.backends.conventions import conventions
from whywrong.backends.settings import Runtime
from whywrong.backends.tokens import fit
from whywrong.data.rankings import Array

if TYPE_CHECKING:
    from whywrong.backends.embedding import Embedder


class SemanticSimilarity:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name = name
        self.runtime = runtime
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()

    def embed(self, texts: list[str]) -> Array:
        from whywrong.backends.embedding import Embedder
        from whywrong.backends.loading import load_model

        with self._loading:
            if not self._embedder:
                pooling = conventions(self.name).get("pooling", "mean")
                self._embedder = Embedder(load_model(self.name, self.runtime), pooling)
        model = self._embedder.model
        rows = [{"text": text} for text in texts]
        budget = model.max_tokens - 8
        return self._embedder.embed(
            fit(model.tokenizer, lambda row: row["text"], rows, ["text"], budget)
        )

    def nearest(self, texts: list[str], known: list[str]) -> list[int]:
        return list((self.embed(texts) @ self.embed(known).T).argmax(axis=1))
