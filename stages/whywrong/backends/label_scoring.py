"""A causal model's logits for a few label tokens, at the end of each prompt only."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from whywrong.backends.batching import by_length, by_tokens, map_batches, pad
from whywrong.backends.hardware import autocast
from whywrong.backends.loading import Model
from whywrong.backends.packing import DECODERS, enable_packing, packed_inputs
from whywrong.backends.prompt_groups import PromptGroup
from whywrong.backends.tokens import Tokens, check_length
from whywrong.backends.tree_attention import PrefixCache, TreeLayout
from whywrong.data.rankings import Array


class LabelScorer:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.tokenizer = model.tokenizer
        self.packs = enable_packing(model.network, DECODERS)
        self._prefixes: PrefixCache | None = None

    @torch.inference_mode()
    def read(self, groups: Sequence[PromptGroup], labels: Tokens) -> list[Array]:
        """For each group, [suffixes, labels]."""
        found = map_batches(partial(self.logits, labels), groups, self.batches(groups))
        return [logits.double().cpu().numpy() for logits in found]

    @contextmanager
    def keeping_stems(self) -> Iterator[None]:
        """Within this, a prefix that one call has computed is free to the next."""
        self._prefixes = {}
        try:
            yield
        finally:
            self._prefixes = None

    def close(self) -> None:
        """Its memory goes with it."""

    def batches(self, groups: Sequence[PromptGroup]) -> list[list[int]]:
        sizes = [group.size if self.packs else sum(map(len, group.prompts)) for group in groups]
        return by_tokens(sizes, self.model.runtime.batch_tokens)

    def logits(self, labels: Tokens, groups: list[PromptGroup]) -> Sequence[Tensor]:
        """One batch of `read`, in float32 and with gradients."""
        prompts = [prompt for group in groups for prompt in group.prompts]
        check_length(prompts, self.model.max_tokens, self.model.name)
        if self.packs:
            layout = TreeLayout(groups, self._prefixes)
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
        return self._narrowed(labels, inputs, list(range(len(prompts))), ends)

    def _narrowed(
        self, labels: Tokens, inputs: dict[str, Any], rows: list[int], ends: list[int]
    ) -> Tensor:
        """The model's own forward pass, so that any scaling or capping of its logits applies.

        Its whole head would be a fifth of the work in a 135M model.
        """
        head = self.model.network.get_output_embeddings()

        def narrowed(hidden: Tensor) -> Tensor:  # [rows, width, hidden]
            bias = None if head.bias is None else head.bias[labels].float()
            with torch.autocast(hidden.device.type, enabled=False):
                return linear(hidden[rows, ends, None].float(), head.weight[labels].float(), bias)

        whole, head.forward = head.forward, narrowed
        try:
            with autocast(self.model.runtime):
                return self.model.network(**inputs).logits[:, 0].float()
        finally:
            head.forward = whole
