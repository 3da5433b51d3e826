"""The packed layout of groups: each prefix is computed once, and suffixes do not see each other."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from whywrong.backends.prompt_groups import PrefixCache, PromptGroup
from whywrong.backends.tokens import Tokens

_CHUNK_TOKENS = {"cpu": 128, "cuda": 1024}
"""Suffix tokens to a call. Fewer waste less on masked pairs, but a GPU waits for each call."""


class TreeLayout:
    """With `cache`, the prefixes in it are not computed again, and new ones are added to it."""

    def __init__(self, groups: Sequence[PromptGroup], cache: PrefixCache | None = None) -> None:
        self.ids: Tokens = []
        self.positions: list[int] = []
        self.ends: list[int] = []
        self._groups = [_Attention(group, cache) for group in groups]
        for group, own in zip(groups, self._groups, strict=True):
            self.ids += group.prefix[: own.fresh]
            self.ends += [len(self.ids) + end for end in group.trie.ends]
            self.ids += group.trie.ids
            self.positions += [
                *range(own.fresh),
                *(len(group.prefix) + d for d in group.trie.depths),
            ]

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> Tensor:
        sizes = [group.fresh + len(group.stops) for group in self._groups]
        parts = (whole.split(sizes, dim=2) for whole in (query, key, value))
        outputs = [
            output.transpose(1, 2)
            for group, *own in zip(self._groups, *parts, strict=True)
            for output in group.attend(layer, *own, **options)
        ]
        return torch.cat(outputs, dim=1)


class _Attention:
    """One group's. Its chunks depend on it alone, and so do its rounding errors."""

    def __init__(self, group: PromptGroup, cache: PrefixCache | None) -> None:
        self.stops = torch.tensor(group.trie.stops)
        self._length = len(group.prefix)
        self._prefix = None if cache is None else cache.setdefault(tuple(group.prefix), {})
        self.fresh = 0 if self._prefix else self._length
        self._plans: dict[torch.device, list[tuple[Tensor, Tensor]]] = {}

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> list[Tensor]:
        prefix_query, query = query.split([self.fresh, len(self.stops)], dim=2)
        outputs = []
        if self.fresh:
            prefix = key[:, :, : self.fresh], value[:, :, : self.fresh]
            outputs.append(
                scaled_dot_product_attention(
                    prefix_query, *prefix, is_causal=True, enable_gqa=True, **options
                )
            )
            if self._prefix is not None:
                self._prefix[layer] = (
                    prefix[0].clone(),
                    prefix[1].clone(),
                )  # Not views of the batch.
        elif self._prefix:
            prefix = self._prefix[layer]
            key, value = torch.cat([prefix[0], key], dim=2), torch.cat([prefix[1], value], dim=2)

        chunks = query.split(_CHUNK_TOKENS[query.device.type], dim=2)
        if query.device not in self._plans:
            self._plans[query.device] = self._plan(chunks, query.shape[1] // key.shape[1])
        for chunk, (visible, mask) in zip(chunks, self._plans[query.device], strict=True):
            # Heads that share their keys become further rows, so that no key is repeated.
            rows = chunk.reshape(1, key.shape[1], -1, key.shape[3])
            seen = key.index_select(2, visible), value.index_select(2, visible)
            output = scaled_dot_product_attention(rows, *seen, attn_mask=mask, **options)
            outputs.append(output.reshape(chunk.shape))
        return outputs

    def _plan(self, chunks: Sequence[Tensor], repeats: int) -> list[tuple[Tensor, Tensor]]:
        """For each chunk, the keys that any of its tokens sees, and a mask [rows, those keys]."""
        plan, start = [], 0
        for chunk in chunks:
            rows = torch.arange(start, start + chunk.shape[2])[:, None]
            nodes = (self.stops[: start + len(rows)] > start).nonzero()[:, 0]
            sees = (nodes <= rows) & (rows < self.stops[nodes])
            mask = pad(torch.where(sees, 0.0, -torch.inf), (self._length, 0)).repeat(repeats, 1)
            visible = torch.cat([torch.arange(self._length), self._length + nodes])
            plan.append((visible.to(chunk.device), mask.to(chunk)))
            start += len(rows)
        return plan
