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

    @torch.inference_mode()
    def embed_tokens(self, texts: list[str]) -> tuple[Array, list[Array]]:
        """What `embed` gives, and each text's unit token vectors, [tokens, hidden]."""
        rows = self.tokenize(texts)
        by_row: dict[tuple[int, ...], Array] = {}

        def keep_tokens(batch: list[Tokens]) -> torch.Tensor:
            hidden, mask = self._hidden(batch)
            for row, states in zip(batch, normalize(hidden, dim=-1).cpu().numpy(), strict=True):
                by_row[tuple(row)] = states[: len(row)]
            return self._reduce(hidden, mask)

        pooled = map_rows(keep_tokens, rows, self.model.runtime.batch_tokens)
        return pooled.cpu().numpy(), [by_row[tuple(row)] for row in rows]

    def _pool(self, rows: list[Tokens]) -> torch.Tensor:
        return self._reduce(*self._hidden(rows))

    def _hidden(self, rows: list[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        """States [rows, width, hidden], and their mask [rows, width]."""
        ids, mask = pad(rows, self.model.max_tokens)
        no_cache = {"use_cache": False} if hasattr(self.model.network.config, "use_cache") else {}
        with autocast(self.model.runtime):
            output = self.model.network(input_ids=ids, attention_mask=mask, **no_cache)
        return output.last_hidden_state.float(), mask

    def _reduce(self, hidden: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if self.pooling == "last":
            return normalize(hidden[torch.arange(len(mask)), mask.sum(dim=1) - 1], dim=-1)
        return normalize((hidden * mask[..., None]).sum(dim=1), dim=-1)
