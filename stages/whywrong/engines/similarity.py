"""Compare short texts by meaning with a pretrained encoder, which loads only when asked."""

from functools import cached_property
from typing import TYPE_CHECKING

from whywrong.corpus.rankings import Array
from whywrong.engines.settings import Runtime
from whywrong.engines.tokens import fit

if TYPE_CHECKING:
    from whywrong.engines.embedding import Embedder


class Similarity:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name = name
        self.runtime = runtime

    @cached_property
    def _embedder(self) -> "Embedder":
        from whywrong.engines.embedding import Embedder
        from whywrong.engines.loading import load_model

        return Embedder(load_model(self.name, self.runtime), "mean")

    def embed(self, texts: list[str]) -> Array:
        model = self._embedder.model
        rows = [{"text": text} for text in texts]
        budget = model.max_tokens - 8
        return self._embedder.embed(
            fit(model.tokenizer, lambda row: row["text"], rows, ["text"], budget)
        )

    def nearest(self, texts: list[str], known: list[str]) -> list[int]:
        return list((self.embed(texts) @ self.embed(known).T).argmax(axis=1))
