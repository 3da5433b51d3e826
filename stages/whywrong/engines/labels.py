"""A causal model's logits for a few label tokens, at the end of each prompt only."""

from collections.abc import Sequence

import torch
from torch.nn.functional import linear

from whywrong.engines.batching import Tokens, pad
from whywrong.engines.hardware import autocast
from whywrong.engines.loading import Model
from whywrong.support.errors import InputError


def label_logits(model: Model, labels: Sequence[int], prompts: list[Tokens]) -> torch.Tensor:
    """[prompts, labels], in float32.

    The model's own forward pass runs with a narrowed head, so that any scaling or capping of its
    logits still applies. The full head would be a fifth of the work in a 135M model.
    """
    longest = max(map(len, prompts))
    if longest > model.max_tokens:
        raise InputError(
            f"a prompt is {longest} tokens long with its answers and options kept whole, and "
            f"{model.name} reads at most {model.max_tokens}"
        )
    ids, mask = pad(prompts, model.max_tokens)
    head = model.network.get_output_embeddings()
    rows = list(labels)

    def narrowed(hidden: torch.Tensor) -> torch.Tensor:  # [prompts, width, hidden]
        last = hidden[torch.arange(len(prompts)), mask.sum(dim=1) - 1, None].float()
        bias = None if head.bias is None else head.bias[rows].float()
        with torch.autocast(hidden.device.type, enabled=False):
            return linear(last, head.weight[rows].float(), bias)

    whole, head.forward = head.forward, narrowed
    try:
        with autocast(model.runtime):
            # No mask: a causal model never looks at padding on the right.
            return model.network(input_ids=ids, use_cache=False).logits[:, 0].float()
    finally:
        head.forward = whole
