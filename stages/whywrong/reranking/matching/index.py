"""The labelled examples, and how alike they and the candidates' names are to a wrong answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix, vstack

from whywrong.data.rankings import Array
from whywrong.data.schema import Row, records
from whywrong.files import read_json, write_json
from whywrong.reranking.interface import Names
from whywrong.reranking.matching.aspects import AspectVectorizer, texts_of
from whywrong.reranking.matching.settings import Matching

_ARRAYS, _TEXTS = "examples.safetensors", "terms.json"
_PARTS = ("data", "indices", "indptr")


class Evidence(NamedTuple):
    """What the network is shown of one wrong answer and its candidates."""

    cosines: Array  # [the candidates' examples, aspects]
    real: Array  # [the candidates' examples]
    owners: Array  # [the candidates' examples], into the candidates
    names: Array  # [candidates, name aspects]

    def keeping(self, examples: Array) -> "Evidence":
        return Evidence(
            self.cosines[examples], self.real[examples], self.owners[examples], self.names
        )


@dataclass
class ExampleIndex:
    settings: Matching
    by_example: AspectVectorizer
    by_name: AspectVectorizer
    keys: csr_matrix  # [examples × aspects, terms]
    real: Array  # [examples]
    labels: list[str]
    """Each example's misconception, by name."""
    _named: tuple[dict[str, int], csr_matrix] | None = None
    """The names that were candidates so far, and their keys. Threads replace it whole."""

    @classmethod
    def build(cls, settings: Matching, rows: pd.DataFrame, labels: list[str], bank: Names) -> Self:
        view = settings.query
        texts = texts_of(settings.aspects, [view.fields(row) for row in records(rows)])
        by_example = AspectVectorizer.fit(settings.aspects, texts)
        names = [[view.clean(name) for name in bank]] * len(settings.name_aspects)
        by_name = AspectVectorizer.fit(settings.name_aspects, names)
        real = (rows["source"] == "real").to_numpy()
        return cls(settings, by_example, by_name, by_example.keys(texts), real, labels)

    @classmethod
    def load(cls, settings: Matching, folder: Path) -> Self:
        arrays, texts = load_file(folder / _ARRAYS), read_json(folder / _TEXTS)
        return cls(
            settings,
            AspectVectorizer(settings.aspects, texts["example"], arrays["example"]),
            AspectVectorizer(settings.name_aspects, texts["name"], arrays["name"]),
            csr_matrix(tuple(arrays[part] for part in _PARTS), shape=tuple(arrays["shape"])),
            arrays["real"],
            texts["labels"],
        )

    def save(self, folder: Path) -> None:
        terms = {"example": self.by_example.terms, "name": self.by_name.terms}
        write_json(folder / _TEXTS, terms | {"labels": self.labels})
        arrays = {part: getattr(self.keys, part) for part in _PARTS}
        arrays |= {"example": self.by_example.rarities, "name": self.by_name.rarities}
        save_file(
            arrays | {"shape": np.array(self.keys.shape), "real": self.real}, folder / _ARRAYS
        )

    def evidence(self, rows: Sequence[Row], lists: Sequence[Names]) -> Iterator[Evidence]:
        """Its cost for a row grows with the candidates' examples, and not with all examples."""
        place, name_keys = self._keys_for({name for listed in lists for name in listed})
        for query, name_query, listed in zip(*self.queries(rows), lists, strict=True):
            own = [self._carrying.get(name, np.empty(0, int)) for name in listed]
            examples = np.concatenate(own)
            yield Evidence(
                self.by_example.cosines(self.keys, examples, query),
                self.real[examples],
                np.arange(len(listed)).repeat([*map(len, own)]),
                self.by_name.cosines(name_keys, np.array([place[n] for n in listed]), name_query),
            )

    def queries(self, rows: Sequence[Row]) -> tuple[csr_matrix, csr_matrix]:
        """To compare with examples, and to compare with names."""
        settings = self.settings
        fields = [settings.query.fields(row) for row in rows]
        return (
            self.by_example.queries(texts_of(settings.aspects, fields)),
            self.by_name.queries(texts_of(settings.name_aspects, fields)),
        )

    def name_keys(self, names: Names) -> csr_matrix:
        cleaned = [self.settings.query.clean(name) for name in names]
        return self.by_name.keys([cleaned] * len(self.settings.name_aspects))

    def _keys_for(self, names: set[str]) -> tuple[dict[str, int], csr_matrix]:
        """Making 200 names' keys afresh would be half of the time for one wrong answer."""
        place, keys = self._named or ({}, None)
        if new := sorted(names - place.keys()):
            place = place | {name: at for at, name in enumerate(new, len(place))}
            keys = (
                self.name_keys(new) if keys is None else vstack([keys, self.name_keys(new)], "csr")
            )
            self._named = place, keys
        return place, keys

    @cached_property
    def _carrying(self) -> dict[Any, Any]:
        return pd.Series(self.labels).groupby(self.labels).indices
