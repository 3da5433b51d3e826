"""Texts as unit vectors, from an encoder or a decoder."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.utils.checkpoint import checkpoint

from whywrong.backends.batching import by_length, by_tokens, map_batches, pad
from whywrong.backends.distributed import map_shared, sharers
from whywrong.backends.hardware import autocast
from whywrong.backends.loading import Model
from whywrong.backends.packing import ENCODERS, EncoderLayout, enable_packing, packed_inputs
from whywrong.backends.tokens import Tokens, embedding_tokens
from whywrong.data.rankings import Array


class Embedder:
    def __init__(self, model: Model, pooling: Literal["mean", "last"]) -> None:
        self.model = model
        self.tokenizer = model.tokenizer
        self.max_tokens = model.max_tokens
        self.pooling = pooling
        self.packs = enable_packing(model.network, ENCODERS)

    def tokenize(self, texts: list[str]) -> list[Tokens]:
        return embedding_tokens(self.tokenizer, texts, self.pooling == "last", self.max_tokens)

    @torch.inference_mode()
    def embed(self, texts: list[str], title: str | None = "Embedding") -> Array:
        return self.vectors(self.tokenize(texts), title=title).cpu().numpy()

    def vectors(
        self, rows: Sequence[Tokens], gradient_cache: bool = False, title: str | None = None
    ) -> Tensor:
        """[rows, hidden], in float32."""

        def pooled(batch: list[Tokens]) -> Sequence[Tensor]:
            return self.pool(self._pass(batch)).unbind()

        return torch.stack(self._map(pooled, rows, gradient_cache, title))

    def states(
        self, rows: Sequence[Tokens], gradient_cache: bool = False, title: str | None = None
    ) -> list[Tensor]:
        """For each row, [tokens, hidden], in float32."""
        return self._map(self._pass, rows, gradient_cache, title)

    def pool(self, states: Sequence[Tensor]) -> Tensor:
        pooled = [row[-1] if self.pooling == "last" else row.sum(dim=0) for row in states]
        return normalize(torch.stack(pooled), dim=-1)

    def close(self) -> None:
        """Its memory goes with it."""

    def _map(
        self,
        function: Callable[[list[Tokens]], Sequence[Tensor]],
        rows: Sequence[Tokens],
        gradient_cache: bool,
        title: str | None,
    ) -> list[Tensor]:
        """Gradient caching keeps only the results, and runs each pass again once the loss has
        given their gradients. That costs a third more time, and memory no longer grows with the
        batch."""
        if gradient_cache:
            function = partial(checkpoint, function, use_reentrant=False)
        group = by_tokens if self.packs else by_length
        batches = group([len(row) for row in rows], self.model.runtime.batch_tokens)
        if sharers() > 1:
            return map_shared(function, rows, batches)
        return map_batches(function, rows, batches, title)

    def _pass(self, rows: list[Tokens]) -> Sequence[Tensor]:
        network = self.model.network
        if self.packs:
            inputs = packed_inputs(EncoderLayout(rows), network.device)
        else:
            ids, mask = pad(rows, self.model)
            no_cache = {"use_cache": False} if hasattr(network.config, "use_cache") else {}
            inputs = {"input_ids": ids, "attention_mask": mask, **no_cache}
        with (
            autocast(self.model.runtime),
            nullcontext() if self.packs else self.model.unpacked_pass,
        ):
            hidden = network(**inputs).last_hidden_state.float()
        flat = hidden.squeeze(0) if self.packs else hidden[mask.bool().to(hidden.device)]
        return flat.split([len(row) for row in rows])
