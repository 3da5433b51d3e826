"""A causal model's logits for a few label tokens, at the end of each prompt only."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from whywrong.backends.batching import by_length, by_tokens, map_batches, pad
from whywrong.backends.hardware import autocast
from whywrong.backends.loading import Model
from whywrong.backends.packing import DECODERS, enable_packing, packed_inputs
from whywrong.backends.prompt_groups import PrefixCache, PromptGroup
from whywrong.backends.tokens import Tokens, check_length
from whywrong.backends.tree_attention import TreeLayout
from whywrong.data.rankings import Array

_wanted: ContextVar[tuple[Tokens, list[int], list[int]] | None] = ContextVar("wanted", default=None)
"""The labels, rows and positions that this thread's pass wants of the head."""


class LabelScorer:
    """Threads may share one: a call keeps nothing on it or on its model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.tokenizer = model.tokenizer
        self.packs = enable_packing(model.network, DECODERS)
        head = model.network.get_output_embeddings()
        head.forward = partial(_narrowed_head, head, head.forward)

    @torch.inference_mode()
    def read(
        self, groups: Sequence[PromptGroup], labels: Tokens, cache: PrefixCache | None = None
    ) -> list[Array]:
        """For each group, [suffixes, labels]."""
        found = map_batches(partial(self.logits, labels, cache=cache), groups, self.batches(groups))
        return [logits.double().cpu().numpy() for logits in found]

    def close(self) -> None:
        """Its memory goes with it."""

    def batches(self, groups: Sequence[PromptGroup]) -> list[list[int]]:
        sizes = [group.size if self.packs else sum(map(len, group.prompts)) for group in groups]
        return by_tokens(sizes, self.model.runtime.batch_tokens)

    def logits(
        self, labels: Tokens, groups: list[PromptGroup], cache: PrefixCache | None = None
    ) -> Sequence[Tensor]:
        """One batch of `read`, in float32 and with gradients."""
        prompts = [prompt for group in groups for prompt in group.prompts]
        check_length(prompts, self.model.max_tokens, self.model.name)
        if self.packs:
            layout = TreeLayout(groups, cache)
            inputs = packed_inputs(layout, self.model.network.device)
            logits = self._narrowed(labels, inputs, [0] * len(prompts), layout.ends)
        elif torch.is_grad_enabled():  # In one pass, since FSDP needs as many in every process.
            logits = self._padded(labels, prompts)
        else:
            batches = by_length(list(map(len, prompts)), self.model.runtime.batch_tokens)
            logits = torch.stack(map_batches(partial(self._padded, labels), prompts, batches))
        return logits.split([len(group.suffixes) for group in groups])

    def _padded(self, labels: Tokens, prompts: list[Tokens]) -> Tensor:
        ids, _ = pad(prompts, self.model)  # No mask: a causal model never looks to the right.
        inputs, ends = {"input_ids": ids, "use_cache": False}, [len(row) - 1 for row in prompts]
        with self.model.unpacked_pass:
            return self._narrowed(labels, inputs, list(range(len(prompts))), ends)

    def _narrowed(
        self, labels: Tokens, inputs: dict[str, Any], rows: list[int], ends: list[int]
    ) -> Tensor:
        """The model's own forward pass, so that any scaling or capping of its logits applies."""
        token = _wanted.set((labels, rows, ends))
        try:
            with autocast(self.model.runtime):
                return self.model.network(**inputs).logits[:, 0].float()
        finally:
            _wanted.reset(token)


def _narrowed_head(head: Any, whole: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
    """Only the wanted logits. All of them would be a fifth of the work in a 135M model."""
    if (wanted := _wanted.get()) is None:
        return whole(hidden)
    labels, rows, ends = wanted  # hidden is [rows, width, size].
    bias = None if head.bias is None else head.bias[labels].float()
    with torch.autocast(hidden.device.type, enabled=False):
        return linear(hidden[rows, ends, None].float(), head.weight[labels].float(), bias)
