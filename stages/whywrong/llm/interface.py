"""What every engine does: write a reply, or score the labels that could start one."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any, Protocol

from whywrong.backends.tokens import Chat


def reply_key(**request: object) -> str:
    """Stored replies are found by this hash, so its recipe is part of the store's format."""
    return sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def scoring_key(model: str, chat: Chat, labels: Sequence[str]) -> str:
    return reply_key(model=model, chat=chat, labels=list(labels))


def is_verdict(log_probs: Sequence[float]) -> bool:
    """Labels that hold under 1% of the probability are not what the model was about to say."""
    return sum(math.exp(min(value, 0)) for value in log_probs) >= 0.01


@dataclass(frozen=True)
class Sampling:
    """None leaves a value to the server. A model in this process then takes its likeliest token."""

    temperature: float | None
    top_p: float | None
    max_tokens: int
    reasoning: str | None = None

    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Request:
    chat: Chat
    """Its first message is the part that requests share, which a provider may cache."""
    sampling: Sampling
    index: int = 0
    """Which sample of this prompt is wanted."""
    schema: dict[str, Any] | None = None

    def key(self, model: str) -> str:
        """Its name in the reply store, and in a batch file."""
        return reply_key(
            model=model,
            chat=self.chat,
            sampling=self.sampling.stated(),
            index=self.index,
            fields=list(self.schema["properties"]) if self.schema else None,
        )


@dataclass(frozen=True)
class Usage:
    """Tokens, as the server counted them."""

    read: int = 0
    cached: int = 0
    """The part of `read` that came from the provider's cache."""
    written: int = 0
    """With any that the model spent on thought."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.read + other.read, self.cached + other.cached, self.written + other.written
        )


@dataclass(frozen=True)
class Reply:
    text: str = ""
    complete: bool = True
    """False when the reply was cut off."""
    log_probs: list[float] = field(default_factory=list)
    """One per label when scoring, up to a constant; none if the model would not give them."""
    usage: Usage | None = field(default=None, compare=False)
    """The store keeps it apart, so a stored reply has none."""

    @property
    def empty(self) -> bool:
        return not self.text.strip() and not self.log_probs


Replies = Iterator[tuple[int, Reply]]
"""Each reply as it arrives, with the position of its request.

A prompt that is too long for the model gets none. Nothing is then stored for it, so it is asked
again once there is room.
"""


class Engine(Protocol):
    def generate(self, requests: Sequence[Request]) -> Replies: ...

    def score(self, chats: Sequence[Chat], labels: Sequence[str]) -> Replies: ...

    def close(self) -> None: ...
