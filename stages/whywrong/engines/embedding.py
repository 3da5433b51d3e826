"""Texts as unit vectors, from an encoder or a decoder."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from torch.nn.functional import normalize
from torch.utils.checkpoint import checkpoint

from whywrong.corpus.rankings import Array
from whywrong.engines.batching import Tokens, map_rows, pad
from whywrong.engines.hardware import autocast
from whywrong.engines.loading import Model
from whywrong.engines.tokens import encode
from whywrong.support.errors import InputError


class Embedder:
    def __init__(self, model: Model, pooling: Literal["mean", "last"]) -> None:
        self.model = model
        self.pooling = pooling

    def tokenize(self, texts: list[str]) -> list[Tokens]:
        rows = encode(self.model.tokenizer, texts, special=True)
        end = self.model.tokenizer.eos_token_id
        if self.pooling == "last" and end is not None:
            rows = [row if row[-1:] == [end] else [*row, end] for row in rows]
        for text, row in zip(texts, rows, strict=True):
            if len(row) > self.model.max_tokens:
                raise InputError(
                    f"{text[:200]!r}… is {len(row)} tokens long with its answers kept whole, and "
                    f"the retriever reads at most {self.model.max_tokens}; shorten it"
                )
        return rows

    def vectors(
        self, rows: Sequence[Tokens], gradient_cache: bool = False, title: str | None = None
    ) -> torch.Tensor:
        """[rows, hidden], in float32.

        Gradient caching keeps only the vectors, and runs each chunk again once the loss has given
        their gradients. That costs a third more time, and memory no longer grows with the batch.
        """
        pool = (
            partial(checkpoint, self._pool, use_reentrant=False) if gradient_cache else self._pool
        )
        return map_rows(pool, rows, self.model.runtime.batch_tokens, title)

    @torch.inference_mode()
    def embed(self, texts: list[str], title: str = "Embedding") -> Array:
        return self.vectors(self.tokenize(texts), title=title).cpu().numpy()

    def _pool(self, rows: list[Tokens]) -> torch.Tensor:
        ids, mask = pad(rows, self.model.max_tokens)
        no_cache = {"use_cache": False} if hasattr(self.model.network.config, "use_cache") else {}
        with autocast(self.model.runtime):
            output = self.model.network(input_ids=ids, attention_mask=mask, **no_cache)
        hidden = output.last_hidden_state.float()  # [rows, width, hidden]
        if self.pooling == "last":
            return normalize(hidden[torch.arange(len(rows)), mask.sum(dim=1) - 1], dim=-1)
        return normalize((hidden * mask[..., None]).sum(dim=1), dim=-1)
