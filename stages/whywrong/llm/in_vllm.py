"""vLLM, started by this process.

This uses `AsyncLLM`: the plain `LLM` class returns nothing until a whole batch is done, and has
no data parallelism within one process.
"""

import asyncio
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.lora.request import LoRARequest
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams
from vllm.v1.engine.async_llm import AsyncLLM

from vllm import SamplingParams
from whywrong.engines.batching import Tokens
from whywrong.engines.hardware import compute_dtype
from whywrong.engines.loading import load_tokenizer
from whywrong.engines.settings import Runtime
from whywrong.engines.tokens import Chat, chat_text, encode, label_ids
from whywrong.engines.weights import locate, split_revision
from whywrong.llm.interface import Replies, Reply, Request
from whywrong.llm.settings import VllmSettings
from whywrong.support.errors import InputError
from whywrong.support.files import read_json

_IN_FLIGHT = 1024
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 512)


class VllmEngine:
    def __init__(self, name: str, settings: VllmSettings, runtime: Runtime) -> None:
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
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
            "structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": True},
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
        self._tokenizer = load_tokenizer(name)
        self._loop = asyncio.new_event_loop()
        self._engine = self._loop.run_until_complete(self._start(options | settings.options))
        if self._adapter and self._probe(self._adapter) == self._probe(None):
            self.close()
            raise InputError(
                f"vLLM ignores the adapter {name}: it changes no score of its base model"
            )

    def generate(self, requests: Sequence[Request]) -> Replies:
        params = [
            SamplingParams(
                temperature=request.sampling.temperature,
                top_p=request.sampling.top_p,
                max_tokens=request.sampling.max_tokens,
                structured_outputs=StructuredOutputsParams(json=request.schema)
                if request.schema
                else None,
                output_kind=RequestOutputKind.FINAL_ONLY,
            )
            for request in requests
        ]
        return self._run([request.chat for request in requests], params, self._adapter)

    def score(self, chats: Sequence[Chat], labels: Sequence[str]) -> Replies:
        ids = label_ids(self._tokenizer, chat_text(self._tokenizer, chats[0]), labels)
        return self._run(chats, [_scoring(ids) for _ in chats], self._adapter)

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

    def _probe(self, adapter: LoRARequest | None) -> list[float]:
        """vLLM is silent about an adapter whose module names match nothing."""
        ((_, reply),) = self._run(
            [[{"role": "user", "content": "?"}]], [_scoring([*range(64)])], adapter
        )
        return [round(value, 4) for value in reply.log_probs]

    def _run(
        self, chats: Sequence[Chat], params: list[SamplingParams], adapter: LoRARequest | None
    ) -> Replies:
        prompts = encode(self._tokenizer, [chat_text(self._tokenizer, chat) for chat in chats])
        longest = self._engine.model_config.max_model_len
        unsent = (i for i, prompt in enumerate(prompts) if len(prompt) < longest)
        running: set[asyncio.Task[tuple[int, Reply]]] = set()
        while True:
            for i in islice(unsent, _IN_FLIGHT - len(running)):
                running.add(self._loop.create_task(self._ask(i, prompts[i], params[i], adapter)))
            if not running:
                return
            done, running = self._loop.run_until_complete(
                asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            )
            yield from (task.result() for task in done)

    async def _ask(
        self, position: int, prompt: Tokens, params: SamplingParams, adapter: LoRARequest | None
    ) -> tuple[int, Reply]:
        stream = self._engine.generate(
            {"prompt_token_ids": prompt}, params, uuid4().hex, lora_request=adapter
        )
        output = [result async for result in stream][-1].outputs[0]
        if ids := params.logprob_token_ids:
            return position, Reply(log_probs=[output.logprobs[0][token].logprob for token in ids])
        return position, Reply(output.text, output.finish_reason == "stop")


def _scoring(ids: Tokens) -> SamplingParams:
    """Top-k log-probabilities can miss a label; these name the tokens."""
    return SamplingParams(
        max_tokens=1, temperature=0, logprob_token_ids=ids, output_kind=RequestOutputKind.FINAL_ONLY
    )
