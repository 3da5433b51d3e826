"""Params of the engines, and of a role that uses one."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, Tag, field_validator

from whywrong.backends.settings import ModelName, Parallelism, local_engine
from whywrong.llm.interface import Sampling
from whywrong.settings import Name, Settings


class TransformersSettings(Settings):
    kind: Literal["transformers"]
    batch_size: int = Field(ge=1)


class VllmSettings(Parallelism):
    kind: Literal["vllm"]


class OpenAISettings(Settings):
    kind: Literal["openai"]
    base_url: str | None
    key_env: str | None
    concurrency: int = Field(ge=1)
    retries: int = Field(ge=0)
    timeout: float = Field(gt=0)
    max_requests: int = Field(ge=0)
    max_tokens: int = Field(ge=0)

    # Neither message repeats the value, which may be a key in the wrong place.
    @field_validator("key_env")
    @classmethod
    def _a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("should be the NAME of an environment variable, never the key itself")
        return name

    @field_validator("base_url")
    @classmethod
    def _no_secret(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (
            parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query
        ):
            raise ValueError("should be an http or https address with no password or query in it")
        return url


EngineSettings = Annotated[
    Annotated[TransformersSettings, Tag("<transformers>")]
    | Annotated[VllmSettings, Tag("<vllm>")]
    | Annotated[OpenAISettings, Tag("<openai>")],
    Discriminator(
        lambda value: (
            f"<{value.get('kind') if isinstance(value, dict) else getattr(value, 'kind', '')}>"
        ),
        custom_error_type="value_error",
        custom_error_context={"error": "kind should be transformers, vllm or openai"},
    ),
]


class LlmSettings(Settings):
    store: str = Field(min_length=1)
    engines: dict[Name, EngineSettings]


class Role(Settings):
    model: ModelName
    engine: Name
    temperature: float = Field(ge=0)
    top_p: float = Field(gt=0, le=1)
    max_tokens: int = Field(ge=1)

    @field_validator("engine")
    @classmethod
    def _resolved(cls, name: str) -> str:
        return local_engine() if name == "auto" else name

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.max_tokens)
