"""Params of quantization, and of the check on it."""

from typing import Annotated, Literal

from pydantic import Field

from whywrong.reranking.settings import KEPT_PROMPTS
from whywrong.reranking.steps import MAX_LIST
from whywrong.settings import Name, Settings


class Quantization(Settings):
    model: Name
    format: Literal["auto_round", "awq"]
    group_size: Literal[32, 64, 128]
    gpus: int = Field(ge=1)
    iterations: int = Field(ge=0)
    samples: int = Field(ge=1, le=KEPT_PROMPTS)
    batch_size: int = Field(ge=1)


class QuantizationCheck(Settings):
    rows: Annotated[int, Field(ge=1)] | None
    depth: int = Field(ge=2, le=MAX_LIST)
