"""Training lists: the label among retrieved negatives, shuffled, in lists of varying size."""

import random
from dataclasses import dataclass

from whywrong.corpus.bank import canonical_ids
from whywrong.corpus.mixing import TrainingData
from whywrong.corpus.queries import without_rationale
from whywrong.corpus.rankings import Rankings
from whywrong.corpus.schema import Row, names_by_id
from whywrong.reranking.settings import ListwiseSettings


@dataclass(frozen=True)
class TrainingList:
    row: Row
    names: list[str]
    answer: int


def draw_lists(
    settings: ListwiseSettings, data: TrainingData, candidates: Rankings, rng: random.Random
) -> list[TrainingList]:
    """One epoch. This is the only place where a label is put among candidates."""
    twin = canonical_ids(data.misconceptions)
    name_of = names_by_id(data.misconceptions)
    rows = data.epoch(settings.synthetic.ratio, rng)
    # A misconception that is only ever a negative teaches the model to reject unseen ones.
    allowed = {twin[row["label"]] for row in rows} if settings.negatives == "seen" else set(twin)
    rows = rows[: settings.max_lists]
    lists = []
    for row, retrieved in zip(
        rows, candidates.select(row["id"] for row in rows).misconceptions, strict=True
    ):
        label = twin[row["label"]]
        negatives = [
            key
            for key in dict.fromkeys(map(twin.get, retrieved))
            if key in allowed and key != label
        ]
        keys = [label, *negatives[: rng.choice(settings.list_sizes) - 1]]
        rng.shuffle(keys)
        shown = without_rationale(row) if rng.random() < settings.rationale_dropout else row
        lists.append(TrainingList(shown, [name_of[key] for key in keys], keys.index(label)))
    return lists
