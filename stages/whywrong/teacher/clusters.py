"""Clusters of misconceptions that a retriever confuses."""

from collections import Counter, defaultdict

from whywrong.corpus.rankings import Rankings
from whywrong.support.hashing import stable_hash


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
