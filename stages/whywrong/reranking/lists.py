"""Training lists: the label among retrieved negatives, shuffled, in lists of varying size."""

import random
from dataclasses import dataclass

from whywrong.data.queries import without_rationale
from whywrong.data.rankings import Rankings
from whywrong.data.schema import Row, names_by_id
from whywrong.reranking.prompts import Prompter
from whywrong.reranking.settings import PromptedSettings
from whywrong.training.examples import Negatives, TrainingData


@dataclass(frozen=True)
class TrainingList:
    row: Row
    options: list[str]
    answer: int
    taught: list[float]
    """The teachers' score for each option. Empty without distillation."""


def draw_lists(
    settings: PromptedSettings,
    prompter: Prompter,
    data: TrainingData,
    candidates: Rankings,
    rng: random.Random,
) -> list[TrainingList]:
    """One epoch. Only training ever puts a label among candidates."""
    name_of = names_by_id(data.misconceptions)
    rows = data.epoch(settings.synthetic.ratio, rng)
    negatives = Negatives(data.misconceptions, rows, settings.negatives, candidates)
    lists = []
    for row in rows[: settings.max_lists]:
        count = rng.choice(settings.list_sizes) - 1
        label = negatives.canonical[row["label"]]
        keys = [label, *negatives.mined(row, count, settings.negative_depth, rng)]
        rng.shuffle(keys)
        shown = without_rationale(row) if rng.random() < settings.rationale_dropout else row
        options = prompter.options(row, [name_of[key] for key in keys], rng)
        taught = negatives.scores(row, keys) if settings.distillation else []
        lists.append(TrainingList(shown, options, keys.index(label), taught))
    return lists
