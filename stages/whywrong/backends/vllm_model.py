"""A model in vLLM, started by this process, and asked in token ids.

This uses `AsyncLLM`: the plain `LLM` class returns nothing until a whole batch is done, and has
no data parallelism within one process.
"""

import asyncio
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from vllm import PoolingParams, SamplingParams
from vllm.config import PoolerConfig
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.lora.request import LoRARequest
from vllm.sampling_params import RequestOutputKind
from vllm.v1.engine.async_llm import AsyncLLM

from whywrong.backends.hardware import compute_dtype, free_memory
from whywrong.backends.loading import load_tokenizer
from whywrong.backends.prompt_groups import PrefixCache, PromptGroup
from whywrong.backends.settings import Parallelism, Runtime
from whywrong.backends.tokens import Tokens, check_length, embedding_tokens
from whywrong.backends.weights import locate, split_revision
from whywrong.data.rankings import Array
from whywrong.errors import InputError
from whywrong.files import read_json
from whywrong.progress import progress

_IN_FLIGHT = 1024
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 512)


class VllmModel:
    def __init__(self, name: str, settings: Parallelism, runtime: Runtime, **own: Any) -> None:
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        free_memory()
        weights = locate(name)
        source, revision = split_revision(weights.base)
        options = {
            "model": source,
            "revision": revision,
            "tensor_parallel_size": settings.tensor_parallel,
            "data_parallel_size": settings.data_parallel,
            "enable_prefix_caching": settings.prefix_caching,
            "dtype": compute_dtype(runtime),
            "generation_config": "vllm",  # Sampling follows params, not the model's own advice.
            "disable_log_stats": True,
            # A fixed seed would repeat earlier samples after a restart, and seeds per request crash
            # the CPU build. The reply store is what makes a run repeatable.
            "seed": uuid4().int % 2**31,
        }
        self._adapter = None
        if weights.adapter:
            rank = read_json(Path(weights.adapter, "adapter_config.json"))["r"]
            options |= {
                "enable_lora": True,
                "max_lora_rank": min(r for r in _LORA_RANKS if r >= rank),
            }
            self._adapter = LoRARequest("adapter", 1, weights.adapter)
        self.name = name
        self.tokenizer = load_tokenizer(name)
        self._loop = asyncio.new_event_loop()
        self._engine = self._loop.run_until_complete(self._start(options | own | settings.options))
        self.max_tokens = self._engine.model_config.max_model_len - 1
        if self._adapter:
            self._check_adapter()

    def run(self, requests: Iterable[tuple[int, Tokens, Any]]) -> Iterator[tuple[int, Any]]:
        """Each numbered prompt's output under its params, as they finish."""
        unsent = iter(requests)
        running: set[asyncio.Task[tuple[int, Any]]] = set()
        while True:
            for request in islice(unsent, _IN_FLIGHT - len(running)):
                running.add(self._loop.create_task(self._ask(*request)))
            if not running:
                return
            done, running = self._loop.run_until_complete(
                asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            )
            yield from (task.result() for task in done)

    def read(
        self, groups: Sequence[PromptGroup], labels: Tokens, cache: PrefixCache | None = None
    ) -> list[Array]:
        """As `LabelScorer.read`, up to a constant for each prompt. vLLM has its own cache."""
        prompts = [prompt for group in groups for prompt in group.prompts]
        check_length(prompts, self.max_tokens, self.name)
        outputs = self._in_order(prompts, scoring(labels), None)
        logits = np.array([label_log_probs(output, labels) for output in outputs])
        return np.split(logits, np.cumsum([len(group.suffixes) for group in groups])[:-1])

    def close(self) -> None:
        self._engine.shutdown()
        waiting = asyncio.all_tasks(self._loop)
        for task in waiting:
            task.cancel()
        if waiting:
            self._loop.run_until_complete(asyncio.wait(waiting))
        self._loop.close()

    @staticmethod
    async def _start(options: dict[str, Any]) -> AsyncLLM:
        return AsyncLLM.from_engine_args(AsyncEngineArgs(**options))

    def _check_adapter(self) -> None:
        """vLLM is silent about an adapter whose module names match nothing."""
        adapter, adapted = self._adapter, self._probe()
        self._adapter = None
        if np.allclose(adapted, self._probe(), rtol=0, atol=1e-5):
            self.close()
            raise InputError(
                f"vLLM ignores the adapter {self.name}: it changes no score of its base model"
            )
        self._adapter = adapter

    def _probe(self) -> Array:
        return self.read([PromptGroup([], [[*range(40, 48)]])], [*range(64)])[0]

    def _in_order(self, prompts: list[Tokens], params: Any, title: str | None) -> list[Any]:
        outputs = self.run((at, prompt, params.clone()) for at, prompt in enumerate(prompts))
        found = dict(progress(outputs, title, len(prompts)) if title else outputs)
        return [found[at] for at in range(len(prompts))]

    async def _ask(self, position: int, prompt: Tokens, params: Any) -> tuple[int, Any]:
        ask = self._engine.encode if isinstance(params, PoolingParams) else self._engine.generate
        stream = ask({"prompt_token_ids": prompt}, params, uuid4().hex, lora_request=self._adapter)
        return position, [result async for result in stream][-1].outputs


class VllmEmbedder(VllmModel):
    """A decoder's last-token embeddings."""

    def __init__(self, name: str, settings: Parallelism, runtime: Runtime) -> None:
        pooler = PoolerConfig(seq_pooling_type="LAST", use_activation=True)
        super().__init__(
            name, settings, runtime, runner="pooling", convert="embed", pooler_config=pooler
        )

    def embed(self, texts: list[str], title: str | None = "Embedding") -> Array:
        rows = embedding_tokens(self.tokenizer, texts, True, self.max_tokens)
        outputs = self._in_order(rows, PoolingParams(task="embed"), title)
        return np.stack([output.data.float().numpy() for output in outputs])

    def _probe(self) -> Array:
        return self.embed(["What is a half of 12?"], None)


def scoring(labels: Tokens) -> SamplingParams:
    """Top-k log-probabilities can miss a label; these name the tokens."""
    return SamplingParams(
        max_tokens=1,
        temperature=0,
        logprob_token_ids=labels,
        output_kind=RequestOutputKind.FINAL_ONLY,
    )


def label_log_probs(outputs: Any, labels: Tokens) -> list[float]:
    return [outputs[0].logprobs[0][token].logprob for token in labels]
