"""Which misconceptions are related, going by the TF-IDF of their names."""

from collections.abc import Mapping, Sequence

import numpy as np

from whywrong.data.rankings import Array
from whywrong.data.wording import Terms, wording

_MEMORY = 0.8  # How much of its pull a misconception keeps with each later one in the order.


class Relatedness:
    def __init__(self, name_of: Mapping[str, str]) -> None:
        self._ids = list(name_of)
        self._place = {key: at for at, key in enumerate(name_of)}
        self._wordings = list(map(wording, name_of.values()))
        # Padded, so that even a name of one letter has an n-gram.
        names = [f"^{name}$" for name in name_of.values()]
        self._vectors = Terms().vectorizer("characters").fit_transform(names)
        self._index = self._vectors.T.tocsr()

    def nearest(self, key: str, count: int) -> list[str]:
        """Closest first. No two of them share a name, with each other or with `key`."""
        found = {self._wordings[self._place[key]]: key}
        for at in np.argsort(-self._cosines(key), kind="stable"):
            if len(found) > count:
                break
            found.setdefault(self._wordings[at], self._ids[at])
        return list(found.values())[1:]

    def in_order(self, keys: Sequence[str]) -> list[str]:
        """Each is the closest to the few before it, so any stretch holds related ones."""
        places, pull = [self._place[key] for key in keys], np.zeros(len(keys))
        order = []
        for _ in keys:
            at = int(pull.argmax())
            order.append(keys[at])
            pull = _MEMORY * pull + self._cosines(keys[at])[places]
            pull[at] = -np.inf
        return order

    def _cosines(self, key: str) -> Array:
        return np.round((self._vectors[self._place[key]] @ self._index).toarray()[0], 9)
