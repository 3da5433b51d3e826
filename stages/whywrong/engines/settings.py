"""Params for running and fine-tuning a model."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field, field_validator

from whywrong.support.params import Settings

ModelName = Annotated[str, Field(min_length=1)]
"""A Hugging Face id, optionally as id@revision, or a folder."""


class Runtime(Settings):
    dtype: Literal["auto", "float32", "bfloat16"]
    batch_tokens: int = Field(ge=1)


class Training(Settings):
    method: Literal["full", "lora", "qlora"]
    lora_rank: int = Field(ge=1)
    lora_alpha: float = Field(gt=0)
    learning_rate: float = Field(gt=0)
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
