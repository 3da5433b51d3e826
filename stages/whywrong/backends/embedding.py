"""Texts as vectors, from an encoder or a decoder."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.utils.checkpoint import checkpoint

from whywrong.backends.batching import by_length, by_tokens, map_batches, pad
from whywrong.backends.conventions import Pooling
from whywrong.backends.distributed import map_shared, sharers
from whywrong.backends.hardware import autocast
from whywrong.backends.loading import Model
from whywrong.backends.packing import (
    ENCODERS,
    EncoderLayout,
    SharedLayout,
    enable_packing,
    packed_inputs,
)
from whywrong.backends.prompt_groups import PromptGroup
from whywrong.backends.tokens import Tokens, embedding_tokens, separator
from whywrong.data.rankings import Array

T = TypeVar("T")


class Embedder:
    """With `apart`, a text that holds the tokenizer's separator is a context and an answer.

    The two are averaged apart, so that a short answer counts as much as a long context. In a packed
    model the context does not see the answer, and so is computed once for all that share it.
    """

    def __init__(
        self, model: Model, pooling: Pooling, normalize: bool = True, apart: bool = False
    ) -> None:
        self.model = model
        self.tokenizer = model.tokenizer
        self.max_tokens = model.max_tokens
        self.pooling = pooling
        self.normalize = normalize
        self.packs = enable_packing(model.network, ENCODERS)
        self._separator = (
            self.tokenizer.convert_tokens_to_ids(separator(self.tokenizer)) if apart else None
        )

    def tokenize(self, texts: list[str]) -> list[Tokens]:
        return embedding_tokens(self.tokenizer, texts, self.pooling == "last", self.max_tokens)

    @torch.inference_mode()
    def embed(self, texts: list[str], title: str | None = "Embedding") -> Array:
        return self.vectors(self.tokenize(texts), title=title).cpu().numpy()

    def vectors(
        self, rows: Sequence[Tokens], gradient_cache: bool = False, title: str | None = None
    ) -> Tensor:
        """[rows, hidden], in float32."""
        if any(map(self._cut, rows)):
            return self.pool(rows, self.states(rows, gradient_cache, title))

        def pooled(batch: list[Tokens]) -> Sequence[Tensor]:
            return self.pool(batch, self._pass(batch)).unbind()

        return torch.stack(self._map(pooled, rows, [*map(len, rows)], gradient_cache, title))

    def states(
        self, rows: Sequence[Tokens], gradient_cache: bool = False, title: str | None = None
    ) -> list[Tensor]:
        """For each row, [tokens, hidden], in float32."""
        sharing: dict[tuple[int, ...], list[int]] = {}
        for at, row in enumerate(rows):
            sharing.setdefault(tuple(row[: self._cut(row) if self.packs else 0]), []).append(at)
        whole, found = sharing.pop((), []), dict[int, Tensor]()
        if texts := [rows[at] for at in whole]:
            found.update(
                zip(
                    whole,
                    self._map(self._pass, texts, [*map(len, texts)], gradient_cache, title),
                    strict=True,
                )
            )
        if sharing:
            groups = [
                PromptGroup([*prefix], [rows[at][len(prefix) :] for at in members])
                for prefix, members in sharing.items()
            ]
            sizes = [sum(_lengths(group)) for group in groups]
            shared = self._map(self._shared_pass, groups, sizes, gradient_cache, title)
            for group, members, states in zip(groups, sharing.values(), shared, strict=True):
                context, *answers = states.split(_lengths(group))
                found.update(
                    (at, torch.cat([context, own]))
                    for at, own in zip(members, answers, strict=True)
                )
        return [found[at] for at in range(len(rows))]

    def pool(self, rows: Sequence[Tokens], states: Sequence[Tensor]) -> Tensor:
        pooled = torch.stack([*map(self._pooled, rows, states)])
        return normalize(pooled, dim=-1) if self.normalize else pooled

    def close(self) -> None:
        """Its memory goes with it."""

    def _pooled(self, row: Tokens, states: Tensor) -> Tensor:
        if cut := self._cut(row):
            return (states[:cut].mean(dim=0) + states[cut:].mean(dim=0)) / 2
        if self.pooling in ("first", "last"):
            return states[0 if self.pooling == "first" else -1]
        return states.amax(dim=0) if self.pooling == "max" else states.mean(dim=0)

    def _cut(self, row: Tokens) -> int:
        """Where the row's answer starts, or 0."""
        return row.index(self._separator, 1) + 1 if self._separator in row[1:-1] else 0

    def _map(
        self,
        function: Callable[[list[T]], Sequence[Tensor]],
        items: Sequence[T],
        sizes: list[int],
        gradient_cache: bool,
        title: str | None,
    ) -> list[Tensor]:
        """Gradient caching keeps only the results, and runs each pass again once the loss has
        given their gradients. That costs a third more time, and memory no longer grows with the
        batch."""
        if gradient_cache:
            function = partial(checkpoint, function, use_reentrant=False)
        batches = (by_tokens if self.packs else by_length)(sizes, self.model.runtime.batch_tokens)
        if sharers() > 1:
            return map_shared(function, items, batches)
        return map_batches(function, items, batches, title)

    def _pass(self, rows: list[Tokens]) -> Sequence[Tensor]:
        network = self.model.network
        if self.packs:
            flat = self._hidden(packed_inputs(EncoderLayout(rows), network.device))[0]
        else:
            ids, mask = pad(rows, self.model)
            no_cache = {"use_cache": False} if hasattr(network.config, "use_cache") else {}
            with self.model.unpacked_pass:
                hidden = self._hidden({"input_ids": ids, "attention_mask": mask, **no_cache})
            flat = hidden[mask.bool().to(hidden.device)]
        return flat.split([len(row) for row in rows])

    def _shared_pass(self, groups: list[PromptGroup]) -> Sequence[Tensor]:
        flat = self._hidden(packed_inputs(SharedLayout(groups), self.model.network.device))[0]
        return flat.split([sum(_lengths(group)) for group in groups])

    def _hidden(self, inputs: dict[str, Any]) -> Tensor:
        with autocast(self.model.runtime):
            return self.model.network(**inputs).last_hidden_state.float()


def _lengths(group: PromptGroup) -> list[int]:
    return [len(group.prefix), *map(len, group.suffixes)]
