"""Match the misconceptions that a writer names to known ones, or keep them as new."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from whywrong.data import schema
from whywrong.data.rankings import Array
from whywrong.data.sampling import stable_hash
from whywrong.data.wording import wording
from whywrong.synthesis.settings import Curation


def merge_names(
    names: list[str], known: pd.DataFrame, embed: Callable[[list[str]], Array], settings: Curation
) -> tuple[list[str | None], pd.DataFrame]:
    """Each name's id, and the new misconceptions.

    A name that is close to a known one, but not close enough to be it, gets None: as a label of
    its own it would be a false negative for its neighbour.
    """
    ids = list(known["id"])
    found: dict[str, str | None] = {}
    for key, name in zip(ids, known["name"], strict=True):
        found.setdefault(wording(name), key)
    fresh = {wording(name): name for name in reversed(names) if wording(name) not in found}
    invented = []
    if fresh:
        vectors = np.array(embed([*known["name"], *fresh.values()]))
        for vector, (words, name) in zip(vectors[len(ids) :].copy(), fresh.items(), strict=True):
            cosines = vectors[: len(ids)] @ vector
            if cosines.max() >= settings.merge_match:
                found[words] = ids[cosines.argmax()]
            elif cosines.max() >= settings.merge_drop:
                found[words] = None
            else:
                found[words] = key = f"invented:{stable_hash(words):x}"
                vectors[len(ids)] = vector
                ids.append(key)
                invented.append({"id": key, "name": name})
    return [found[wording(name)] for name in names], schema.misconceptions(invented)
