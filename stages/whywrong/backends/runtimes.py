"""Open a trained model for prediction, on the engine that params ask for.

Each import is slow, and vLLM is an extra. Without `inference`, the engine is transformers.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from whywrong.backends.prompt_groups import PrefixCache, PromptGroup
from whywrong.backends.settings import Inference, Runtime
from whywrong.backends.tokens import Tokens
from whywrong.backends.weights import locate
from whywrong.data.rankings import Array


class Scorer(Protocol):
    tokenizer: Any

    def read(
        self, groups: Sequence[PromptGroup], labels: Tokens, cache: PrefixCache | None = None
    ) -> list[Array]:
        """For each group, the logits [suffixes, labels] at the end of each suffix.

        A prefix that is in `cache` is not computed again, and a new one may be added to it.
        """

    def close(self) -> None: ...


def load_scorer(name: str, runtime: Runtime, inference: Inference | None) -> Scorer:
    weights = locate(name)
    if inference and inference.uses_vllm(weights.layers, weights.quantized):
        from whywrong.backends.vllm_model import VllmModel

        return VllmModel(name, inference, runtime)
    from whywrong.backends.label_scoring import LabelScorer
    from whywrong.backends.loading import load_model

    return LabelScorer(load_model(name, runtime, causal=True))
