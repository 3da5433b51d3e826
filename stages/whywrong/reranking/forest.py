"""The packed layout of forks: each stem is computed once, and branches do not see each other."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from whywrong.engines.forks import Fork
from whywrong.engines.tokens import Tokens

Stem = dict[torch.nn.Module, tuple[Tensor, Tensor]]
Stems = dict[tuple[int, ...], Stem]
"""By a stem's tokens, its keys and values in each layer."""

_CHUNK_TOKENS = {"cpu": 128, "cuda": 1024}
"""Branch tokens to a call. Fewer waste less on masked pairs, but a GPU waits for each call."""


class Forest:
    """With `stems`, those in it are not computed again, and new ones are added to it."""

    def __init__(self, forks: Sequence[Fork], stems: Stems | None = None) -> None:
        self.ids: Tokens = []
        self.positions: list[int] = []
        self.tips: list[int] = []
        self._trees = [_Attention(fork, stems) for fork in forks]
        for fork, tree in zip(forks, self._trees, strict=True):
            self.ids += fork.stem[: tree.fresh]
            self.tips += [len(self.ids) + tip for tip in fork.tree.tips]
            self.ids += fork.tree.ids
            self.positions += [*range(tree.fresh), *(len(fork.stem) + d for d in fork.tree.depths)]

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> Tensor:
        sizes = [tree.fresh + len(tree.stops) for tree in self._trees]
        parts = (whole.split(sizes, dim=2) for whole in (query, key, value))
        outputs = [
            output.transpose(1, 2)
            for tree, *own in zip(self._trees, *parts, strict=True)
            for output in tree.attend(layer, *own, **options)
        ]
        return torch.cat(outputs, dim=1)


class _Attention:
    """One fork's. Its chunks depend on it alone, and so do its rounding errors."""

    def __init__(self, fork: Fork, stems: Stems | None) -> None:
        self.stops = torch.tensor(fork.tree.stops)
        self._length = len(fork.stem)
        self._stem = None if stems is None else stems.setdefault(tuple(fork.stem), {})
        self.fresh = 0 if self._stem else self._length
        self._plans: dict[torch.device, list[tuple[Tensor, Tensor]]] = {}

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> list[Tensor]:
        stem_query, query = query.split([self.fresh, len(self.stops)], dim=2)
        outputs = []
        if self.fresh:
            stem = key[:, :, : self.fresh], value[:, :, : self.fresh]
            outputs.append(
                scaled_dot_product_attention(
                    stem_query, *stem, is_causal=True, enable_gqa=True, **options
                )
            )
            if self._stem is not None:
                self._stem[layer] = stem[0].clone(), stem[1].clone()  # Not views of the batch.
        elif self._stem:
            stem = self._stem[layer]
            key, value = torch.cat([stem[0], key], dim=2), torch.cat([stem[1], value], dim=2)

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
