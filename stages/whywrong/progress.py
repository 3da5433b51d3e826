"""Progress on standard error: a live bar in a terminal, a line every half minute in a log."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """Work that ends within two seconds shows nothing."""
    interval = 0.5 if sys.stderr.isatty() else 30
    yield from tqdm(items, title, total, delay=2, mininterval=interval, miniters=1)
