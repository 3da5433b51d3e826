"""Prompts that begin alike: one prefix, and a suffix for each candidate or order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from whywrong.backends.tokens import Tokens

PrefixCache = dict[tuple[int, ...], dict[Any, Any]]
"""By a prefix's tokens, its keys and values in each layer. It belongs to one caller."""


class Trie(NamedTuple):
    """Suffixes with their common beginnings merged, depth first.

    Token i descends from token j, or is it, exactly when j <= i < stops[j].
    """

    ids: Tokens
    depths: list[int]
    stops: list[int]
    ends: list[int]
    """Where each suffix ends."""


@dataclass(frozen=True)
class PromptGroup:
    prefix: Tokens
    suffixes: list[Tokens]

    @classmethod
    def of(cls, beginning: Tokens, prompts: Sequence[Tokens]) -> Self:
        """Prompts are tokenised whole, so one may merge the last shared token with its next."""
        shared = min(_shared(beginning, prompt) for prompt in (min(prompts), max(prompts)))
        shared = min(shared, min(map(len, prompts)) - 1)
        return cls(beginning[:shared], [prompt[shared:] for prompt in prompts])

    @property
    def prompts(self) -> list[Tokens]:
        return [self.prefix + suffix for suffix in self.suffixes]

    @property
    def size(self) -> int:
        """Tokens to compute when nothing is computed twice."""
        return len(self.prefix) + len(self.trie.ids)

    @cached_property
    def trie(self) -> Trie:
        trie = Trie([], [], [], [0] * len(self.suffixes))
        path: list[int] = []
        previous: Tokens = []
        for number, suffix in sorted(enumerate(self.suffixes), key=lambda item: item[1]):
            del path[_shared(previous, suffix) :]
            for token in suffix[len(path) :]:
                trie.depths.append(len(path))
                path.append(len(trie.ids))
                trie.ids.append(token)
                trie.stops.append(0)
            for node in path:
                trie.stops[node] = len(trie.ids)
            trie.ends[number], previous = path[-1], suffix
        return trie


def _shared(first: Tokens, second: Tokens) -> int:
    """The length of their common beginning."""
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
