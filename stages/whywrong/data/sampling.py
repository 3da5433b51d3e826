"""Pseudo-random order that depends on an item alone, so that adding items moves no other."""

from collections.abc import Iterable
from hashlib import sha256

from whywrong.data.schema import Row


def stable_hash(*parts: object) -> int:
    """A 63-bit number, the same in every process and on every machine."""
    return int.from_bytes(sha256(":".join(map(str, parts)).encode()).digest()[:8]) >> 1


def capped(rows: Iterable[Row], limit: int | None, seed: int = 0) -> list[Row]:
    """A stable sample by id: a higher limit only adds to it."""
    return sorted(rows, key=lambda row: stable_hash(seed, row["id"]))[:limit]
