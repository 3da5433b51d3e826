"""Several texts as one unpadded sequence, in which each token sees only what it would see alone.

A layout says who attends to whom. It reaches every layer through transformers' attention
interface, so the model's own code runs unchanged.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from whywrong.backends.prompt_groups import PromptGroup
from whywrong.backends.tokens import Tokens

DECODERS = ("llama", "mistral", "qwen2", "qwen3")
ENCODERS = ("bert",)
"""Architectures whose tokens meet only in attention and whose positions start at 0. The tests
hold each to its plain scores. Any other runs in padded batches."""

_NAME = "whywrong_packed"
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")  # Others change with the length.


class Layout(Protocol):
    ids: Tokens
    positions: list[int]

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> Tensor:
        """From [1, heads, tokens, size] each, to [1, tokens, heads, size]."""


def enable_packing(network: Any, architectures: Sequence[str]) -> bool:
    """Let the network take a layout, unless that could change its results."""
    config = network.config
    rotation = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    if (
        config.model_type not in architectures
        or getattr(config, "sliding_window", None)
        or getattr(config, "is_decoder", False)  # A BERT that was made causal.
        or rotation not in _FIXED_ROTATIONS
    ):
        return False
    network.set_attn_implementation(_NAME)
    return True


def packed_inputs(layout: Layout, device: torch.device) -> dict[str, Any]:
    return {
        "input_ids": torch.tensor([layout.ids], device=device),
        "position_ids": torch.tensor([layout.positions], device=device),
        # transformers builds no mask of its own when given one of four dimensions.
        "attention_mask": torch.empty((1, 1, 0, 0), device=device),
        "use_cache": False,
        "layout": layout,
    }


class EncoderLayout:
    """An encoder's texts, each seeing all of itself. Neighbours of one length share a call."""

    def __init__(self, rows: Sequence[Tokens]) -> None:
        self.ids = [token for row in rows for token in row]
        self.positions = [position for row in rows for position in range(len(row))]
        self._runs = [(len(list(run)), length) for length, run in groupby(map(len, rows))]

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> Tensor:
        sizes = [count * length for count, length in self._runs]
        runs = (part.squeeze(0).transpose(0, 1).split(sizes) for part in (query, key, value))
        outputs = []
        for shape, *parts in zip(self._runs, *runs, strict=True):
            texts = (part.unflatten(0, shape).transpose(1, 2) for part in parts)
            outputs.append(scaled_dot_product_attention(*texts, **options).transpose(1, 2))
        return torch.cat([output.flatten(0, 1) for output in outputs])[None]


class SharedLayout:
    """An encoder's prefixes, each computed once. A suffix sees its prefix and itself.

    Each piece has a call of its own, so its rounding errors owe nothing to the other suffixes.
    """

    def __init__(self, groups: Sequence[PromptGroup]) -> None:
        self.ids: Tokens = []
        self.positions: list[int] = []
        self._sizes: list[int] = []
        self._seen: list[list[int]] = []
        for group in groups:
            first = len(self._sizes)
            for number, piece in enumerate([group.prefix, *group.suffixes]):
                start = len(group.prefix) if number else 0
                self.ids += piece
                self.positions += range(start, start + len(piece))
                self._sizes.append(len(piece))
                self._seen.append(sorted({first, first + number}))

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any
    ) -> Tensor:
        queries, keys, values = (part.split(self._sizes, dim=2) for part in (query, key, value))
        outputs = []
        for own, seen in zip(queries, self._seen, strict=True):
            key, value = (torch.cat([each[at] for at in seen], dim=2) for each in (keys, values))
            outputs.append(scaled_dot_product_attention(own, key, value, **options).transpose(1, 2))
        return torch.cat(outputs, dim=1)


def _attention(
    layer: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    layout: Layout | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if layout is None:
        return sdpa_attention_forward(layer, query, key, value, mask, **options)
    scale, dropout = options["scaling"], options["dropout"]
    return layout.attend(layer, query, key, value, scale=scale, dropout_p=dropout), None


AttentionInterface.register(_NAME, _attention)
AttentionMaskInterface.register(_NAME, sdpa_mask)
