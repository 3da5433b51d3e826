"""Params for running and fine-tuning a model."""

from importlib.util import find_spec
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from whywrong.settings import Settings

ModelName = Annotated[str, Field(min_length=1)]
"""A Hugging Face id, optionally as id@revision, or a folder."""


class Runtime(Settings):
    dtype: Literal["auto", "float32", "bfloat16"]
    batch_tokens: int = Field(ge=1)


class Trainer(Settings):
    processes: int = Field(ge=1)
    machines: int = Field(ge=1)
    address: str = Field(pattern=r"^\S+:\d+$")
    strategy: Literal["ddp", "fsdp"]
    gradient_checkpointing: bool
    checkpoint_minutes: float = Field(ge=0)


class Parallelism(Settings):
    """How vLLM runs a model."""

    tensor_parallel: int = Field(ge=1)
    data_parallel: int = Field(ge=1)
    prefix_caching: bool
    options: dict[str, Any]


class Inference(Parallelism):
    engine: Literal["transformers", "vllm", "auto"]

    def uses_vllm(self, layers: int | None, qlora: bool) -> bool:
        """vLLM cannot keep only a base's first layers, and runs a QLoRA base in 16 bits."""
        if self.engine == "auto":
            return local_engine() == "vllm" and layers is None and not qlora
        return self.engine == "vllm" and layers is None


def local_engine() -> str:
    """What the engine `auto` stands for."""
    return "vllm" if find_spec("vllm") else "transformers"


class Training(Settings):
    method: Literal["full", "lora", "qlora"]
    lora_rank: int = Field(ge=1)
    lora_alpha: float = Field(gt=0)
    learning_rate: float = Field(gt=0)
    learning_rate_b: Annotated[float, Field(gt=0)] | None
    epochs: int = Field(ge=0)
    batch_size: int = Field(ge=1)
    dropout: bool
    seed: int = Field(ge=0)

    @field_validator("method")
    @classmethod
    def _installed(cls, method: str) -> str:
        if method == "qlora" and not find_spec("bitsandbytes"):
            raise ValueError("qlora needs bitsandbytes: install the `qlora` extra")
        return method
