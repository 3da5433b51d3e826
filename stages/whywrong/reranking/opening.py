"""Open a trained model for prediction, on the engine that params ask for.

Each import is slow, and vLLM is an extra. Without `inference`, the engine is transformers.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from whywrong.corpus.rankings import Array
from whywrong.engines.forks import Fork
from whywrong.engines.settings import Inference, Runtime
from whywrong.engines.tokens import Tokens
from whywrong.engines.weights import locate


class Reader(Protocol):
    tokenizer: Any

    def read(self, forks: Sequence[Fork], labels: Tokens) -> list[Array]:
        """For each fork, the logits [branches, labels] at the end of each branch."""

    def keeping_stems(self) -> AbstractContextManager[None]: ...

    def close(self) -> None: ...


def open_reader(name: str, runtime: Runtime, inference: Inference | None) -> Reader:
    weights = locate(name)
    if inference and inference.uses_vllm(weights.layers, weights.quantized):
        from whywrong.engines.in_vllm import VllmModel

        return VllmModel(name, inference, runtime)
    from whywrong.engines.loading import load_model
    from whywrong.reranking.labels import LabelReader

    return LabelReader(load_model(name, runtime, causal=True))
