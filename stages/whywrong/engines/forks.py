"""Prompts that begin alike: one stem, and a branch for each candidate or order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from whywrong.engines.tokens import Tokens


class Tree(NamedTuple):
    """Branches with their common beginnings merged, depth first.

    Token i descends from token j, or is it, exactly when j <= i < stops[j].
    """

    ids: Tokens
    depths: list[int]
    stops: list[int]
    tips: list[int]
    """Where each branch ends."""


@dataclass(frozen=True)
class Fork:
    stem: Tokens
    branches: list[Tokens]

    @classmethod
    def of(cls, opening: Tokens, prompts: Sequence[Tokens]) -> Self:
        """Prompts are tokenised whole, so one may merge the opening's last token with its next."""
        shared = min(_shared(opening, prompt) for prompt in (min(prompts), max(prompts)))
        shared = min(shared, min(map(len, prompts)) - 1)
        return cls(opening[:shared], [prompt[shared:] for prompt in prompts])

    @property
    def prompts(self) -> list[Tokens]:
        return [self.stem + branch for branch in self.branches]

    @property
    def size(self) -> int:
        """Tokens to compute when nothing is computed twice."""
        return len(self.stem) + len(self.tree.ids)

    @cached_property
    def tree(self) -> Tree:
        tree = Tree([], [], [], [0] * len(self.branches))
        path: list[int] = []
        previous: Tokens = []
        for number, branch in sorted(enumerate(self.branches), key=lambda item: item[1]):
            del path[_shared(previous, branch) :]
            for token in branch[len(path) :]:
                tree.depths.append(len(path))
                path.append(len(tree.ids))
                tree.ids.append(token)
                tree.stops.append(0)
            for node in path:
                tree.stops[node] = len(tree.ids)
            tree.tips[number], previous = path[-1], branch
        return tree


def _shared(first: Tokens, second: Tokens) -> int:
    """The length of their common beginning."""
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
