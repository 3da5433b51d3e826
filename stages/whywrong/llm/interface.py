"""What every engine does: write a reply, or score the labels that could start one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from whywrong.backends.tokens import Chat


@dataclass(frozen=True)
class Sampling:
    temperature: float
    top_p: float
    max_tokens: int


@dataclass(frozen=True)
class Request:
    chat: Chat
    sampling: Sampling
    index: int = 0
    """Which sample of this prompt is wanted."""
    schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class Reply:
    text: str = ""
    complete: bool = True
    """False when the reply was cut off."""
    log_probs: list[float] = field(default_factory=list)
    """One per label when scoring, up to a constant; none if the model would not give them."""


Replies = Iterator[tuple[int, Reply]]
"""Each reply as it arrives, with the position of its request.

A prompt that is too long for the model gets none. Nothing is then stored for it, so it is asked
again once there is room.
"""


class Engine(Protocol):
    def generate(self, requests: Sequence[Request]) -> Replies: ...

    def score(self, chats: Sequence[Chat], labels: Sequence[str]) -> Replies: ...

    def close(self) -> None: ...
