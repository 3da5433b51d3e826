"""What each generation asks for, and which examples it shows. All come from the train split."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.data.sampling import capped, stable_hash
from whywrong.data.schema import Row, records
from whywrong.synthesis.settings import Generation, Writing


@dataclass(frozen=True)
class Seed:
    targets: list[str]
    """One misconception's id, or those of a cluster."""
    examples: list[Row]


def choose_seeds(
    settings: Generation,
    writing: Writing,
    bank: pd.DataFrame,
    real: pd.DataFrame,
    earlier: pd.DataFrame,
    clusters: list[list[str]],
) -> list[Seed]:
    """`earlier` holds the rows accepted in earlier generations.

    Which targets a cap leaves depends on the bank and `writing.seed` alone, except for the
    strategies unseen and grouped, whose targets come from the train split.
    """
    whole = writes_whole_questions(settings, writing)
    pool = _ExamplePool(records(real), records(earlier), settings.seed, real_first=whole)
    cap = min((n for n in (settings.targets, writing.limit) if n is not None), default=None)
    ids = [entry["id"] for entry in capped(records(bank), None, writing.seed)]
    count = settings.examples
    seeds: Iterator[Seed]
    match settings.strategy:
        case "random":
            seeds = (Seed([key], pool.padded([], key, count)) for key in ids)
        case "unseen":
            seen = set(real["label"])
            seeds = (Seed([key], pool.padded([], key, count)) for key in ids if key not in seen)
        case "harder" if not whole:
            seeds = (
                Seed([key], own[:2]) for key in ids[:cap] if len(own := pool.sharing([key])) > 1
            )
        case "shared" | "harder":
            seeds = (Seed([key], pool.padded(pool.sharing([key]), key, count)) for key in ids)
        case "grouped":
            seeds = (
                Seed(keys, pool.padded(pool.sharing(keys), keys[0], count)) for keys in clusters
            )
    return list(islice(seeds, cap))


def writes_whole_questions(settings: Generation, writing: Writing) -> bool:
    """The grouped strategy lets the writer name a misconception, so it asks for one at a time."""
    return writing.per_request is not None and settings.strategy != "grouped"


class _ExamplePool:
    """Examples in hashed order, so that adding questions changes few prompts."""

    def __init__(self, real: list[Row], earlier: list[Row], seed: int, real_first: bool) -> None:
        self.seed = seed
        self.real = capped(real, None, seed)
        self.places = [stable_hash(seed, row["id"]) for row in self.real]
        self.by_label: dict[str, list[Row]] = defaultdict(list)
        groups = [real, earlier] if real_first else [real + earlier]
        for row in chain.from_iterable(capped(group, None, seed) for group in groups):
            self.by_label[row["label"]].append(row)

    def sharing(self, labels: list[str]) -> list[Row]:
        return list(_distinct(chain.from_iterable(self.by_label[label] for label in labels)))

    def padded(self, own: list[Row], key: str, count: int) -> list[Row]:
        """`own`, made up to `count` with random real rows. The most relevant come last."""
        start = bisect(self.places, stable_hash(self.seed, "examples", key))
        others = (self.real[(start + step) % len(self.real)] for step in range(len(self.real)))
        return list(islice(_distinct(chain(own, others)), count))[::-1]


def _distinct(rows: Iterator[Row]) -> Iterator[Row]:
    seen = set()
    for row in rows:
        if row["question"] not in seen:
            seen.add(row["question"])
            yield row


def confused_clusters(rankings: Rankings, size: int) -> list[list[str]]:
    """Group each misconception with those most often ranked beside it. None is in two groups."""
    beside: dict[str, Counter[str]] = defaultdict(Counter)
    for listed in rankings.misconceptions:
        for key in listed:
            beside[key].update(other for other in listed if other != key)
    clusters, taken = [], set()
    for key in sorted(beside, key=stable_hash):
        if key not in taken:
            free = [other for other, _ in beside[key].most_common() if other not in taken]
            clusters.append([key, *free[: size - 1]])
            taken.update(clusters[-1])
    return clusters
