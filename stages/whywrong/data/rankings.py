"""The third table: for each wrong answer, misconceptions in order, with log-probabilities."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whywrong.errors import InputError
from whywrong.files import write_parquet

Array = NDArray[Any]


@dataclass(frozen=True)
class Rankings:
    distractors: Array  # [rows] ids
    misconceptions: Array  # [rows, depth] ids, best first
    log_probs: Array  # [rows, depth]

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, object), np.empty((0, 1), object), np.empty((0, 1)))

    @classmethod
    def read(cls, path: Path | str) -> Self:
        table = pd.read_parquet(path)
        depth = int(table["rank"].to_numpy().max(initial=1))
        return cls(
            table["distractor"].iloc[::depth].to_numpy(object),
            table["misconception"].to_numpy(object).reshape(-1, depth),
            table["log_prob"].to_numpy().reshape(-1, depth),
        )

    def write(self, path: Path | str) -> None:
        write_parquet(path, self.table())

    def table(self) -> pd.DataFrame:
        rows, depth = self.misconceptions.shape
        columns = {
            "distractor": pd.Categorical(self.distractors).repeat(depth),
            "misconception": pd.Categorical(self.misconceptions.ravel()),
            "rank": np.tile(np.arange(1, depth + 1, dtype=np.int32), rows),
            "log_prob": self.log_probs.ravel(),
        }
        return pd.DataFrame(columns)

    def select(self, distractors: Iterable[str]) -> "Rankings":
        """These rows, in this order. A missing one is an error, so none can leave a metric."""
        wanted = np.array(list(distractors), dtype=object)
        rows = pd.Index(self.distractors).get_indexer(pd.Index(wanted))
        if (rows < 0).any():
            raise InputError(f"there is no ranking for {wanted[rows < 0][0]}")
        return Rankings(wanted, self.misconceptions[rows], self.log_probs[rows])

    def gold(self, labelled: pd.DataFrame) -> Array:
        """[labelled rows, depth]: where each row's label is."""
        return self.select(labelled["id"]).misconceptions == labelled[["label"]].to_numpy(object)

    def ranks(self, labelled: pd.DataFrame) -> Array:
        """The rank of each row's label, from 1; infinite where it is not listed."""
        hits = self.gold(labelled)
        return np.where(hits.any(axis=1), hits.argmax(axis=1) + 1, np.inf)


def stack(blocks: Sequence[Rankings]) -> Rankings:
    blocks = [block for block in blocks if len(block.distractors)] or blocks[:1]  # Of any depth.
    return Rankings(
        *map(np.concatenate, zip(*(vars(block).values() for block in blocks), strict=True))
    )


def either(chosen: Array, first: Rankings, second: Rankings) -> Rankings:
    """The chosen rows of the first, and the other rows of the second. Both rank the same rows."""
    return Rankings(
        first.distractors,
        np.where(chosen[:, None], first.misconceptions, second.misconceptions),
        np.where(chosen[:, None], first.log_probs, second.log_probs),
    )


def among(ids: Array, wanted: Collection[str]) -> Array:
    """By hashing: `np.isin` compares every pair of strings."""
    return pd.Index(ids.ravel(), dtype=object).isin(wanted).reshape(ids.shape)


def top_positions(scores: Array, count: int) -> Array:
    """One row's best positions in order, without a full sort. Earlier ties win.

    Rounding makes exact ties of duplicates, which a matrix product may leave a last bit apart.
    """
    bar = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    near = np.flatnonzero(scores >= bar - 1e-9)
    return near[np.argsort(-scores[near].round(10), kind="stable")[:count]]


def best_first(distractors: Array, misconceptions: Array, scores: Array, depth: int) -> Rankings:
    """Sort each row by score and keep the top. Ties keep their incoming order."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
    ids = np.take_along_axis(np.broadcast_to(misconceptions, scores.shape), order, axis=1)
    return Rankings(distractors, ids, np.take_along_axis(scores, order, axis=1))
