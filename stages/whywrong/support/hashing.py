"""Pseudo-random order that depends on an item alone, so that adding items moves no other."""

from hashlib import sha256


def stable_hash(*parts: object) -> int:
    """A 63-bit number, the same in every process and on every machine."""
    return int.from_bytes(sha256(":".join(map(str, parts)).encode()).digest()[:8]) >> 1
