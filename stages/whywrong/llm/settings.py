"""Params of the engines, and of a role that uses one."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, Tag, field_validator

from whywrong.backends.settings import SMALL_DECODER, ModelName, Parallelism, local_engine
from whywrong.llm.interface import Sampling
from whywrong.settings import Count, Mark, Name, Settings


class TransformersSettings(Settings):
    kind: Literal["transformers"] = "transformers"
    batch_size: Annotated[Count, Mark.OPERATIONAL] = 16


class VllmSettings(Parallelism):
    kind: Literal["vllm"] = "vllm"


class OpenAISettings(Settings):
    kind: Literal["openai"] = "openai"
    base_url: str | None = None
    """Such as http://localhost:8000/v1. Your questions are sent there."""
    key_env: Annotated[str | None, Mark.OPERATIONAL] = None
    """The name of the environment variable that holds the key, if one is needed."""
    concurrency: Annotated[Count, Mark.OPERATIONAL] = 8
    retries: Annotated[int, Field(ge=0), Mark.OPERATIONAL] = 6
    timeout: Annotated[float, Field(gt=0), Mark.OPERATIONAL] = 120
    """Seconds."""
    max_requests: Annotated[int, Field(ge=0), Mark.OPERATIONAL] = 10_000
    """This and max_tokens cap one run of one stage."""
    max_tokens: Annotated[int, Field(ge=0), Mark.OPERATIONAL] = 10_000_000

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


_KINDS = ("transformers", "vllm", "openai")


class LlmSettings(Settings):
    store: Annotated[str, Field(min_length=1), Mark.OPERATIONAL] = ".replies/replies.sqlite"
    """Every reply is kept here, and never asked for twice."""
    engines: dict[Name, EngineSettings] = {}
    """Add an entry for each further server."""

    @field_validator("engines", mode="before")
    @classmethod
    def _with_one_of_each_kind(cls, given: Any) -> Any:
        """An entry that is not named after a kind is a server, unless it says otherwise."""
        if not isinstance(given, dict | None):
            return given
        entries = dict.fromkeys(_KINDS) | (given or {})
        return {
            name: {"kind": name if name in _KINDS else "openai"} | (entry or {})
            if isinstance(entry, dict | None)
            else entry
            for name, entry in entries.items()
        }


class Role(Settings):
    model: ModelName = SMALL_DECODER
    engine: Name = "transformers"
    """An entry of llm.engines, or auto: vllm where it is installed."""
    temperature: float = Field(0.7, ge=0)
    top_p: float = Field(0.9, gt=0, le=1)
    max_tokens: Count = 128

    @property
    def engine_name(self) -> str:
        """The entry of `llm.engines` that serves it on this machine."""
        return local_engine() if self.engine == "auto" else self.engine

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.max_tokens)
