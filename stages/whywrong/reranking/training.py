"""Fine-tune a language model as a reranker."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from whywrong.backends.label_scoring import LabelScorer
from whywrong.backends.loading import Model, load_tokenizer
from whywrong.backends.settings import KEPT_PROMPTS
from whywrong.backends.tokens import Tokens
from whywrong.data.rankings import Rankings
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.lists import TrainingList, draw_lists
from whywrong.reranking.prompts import Prompter
from whywrong.reranking.settings import PromptedSettings
from whywrong.training.distillation import distilled
from whywrong.training.examples import TrainingData
from whywrong.training.fine_tuning import fine_tune
from whywrong.training.jobs import Job
from whywrong.training.loop import Part, train


@dataclass(frozen=True)
class TrainedReranker:
    model: Model
    prompter: Prompter
    prompts: list[Tokens]
    """Some of those that it trained on."""


def train_prompted(
    kind: type[Prompter],
    settings: PromptedSettings,
    data: TrainingData,
    candidates: Rankings,
    job: Job,
) -> TrainedReranker:
    tokenizer = load_tokenizer(settings.model)
    shown = data.real if settings.demonstrations else data.real[:0]
    examples = Demonstrations.build(shown, data.misconceptions, settings, tokenizer)
    prompter = kind(tokenizer, settings, examples)
    rng = random.Random(settings.training.seed)

    def fit(model: Model, fold: int | None) -> list[float]:
        draw = partial(draw_lists, settings, prompter, data.without(settings.folds, fold))
        epochs = [draw(candidates, rng) for _ in range(settings.training.epochs)]
        parts = partial(list_losses, LabelScorer(model), prompter, settings)
        return train(model, epochs, parts, settings.training, job, settings.decisive())

    folds = settings.folds.held_out if settings.folds else [None]
    model = fine_tune(settings.model, True, settings.layers, settings.training, job, folds, fit)
    lists = draw_lists(settings, prompter, data, candidates, rng)[:KEPT_PROMPTS]
    orders = [[prompter.one_prompts_options(item.options, rng)] for item in lists]
    groups = prompter.groups([item.row for item in lists], orders)
    return TrainedReranker(model, prompter, [group.prompts[0] for group in groups])


def list_losses(
    scorer: LabelScorer,
    prompter: Prompter,
    settings: PromptedSettings,
    batch: Sequence[TrainingList],
) -> list[Part]:
    """The batch's mean loss, in parts that each fit the token budget."""
    groups = prompter.groups([item.row for item in batch], [[item.options] for item in batch])
    labels = prompter.labels(max(len(item.options) for item in batch))

    def part(positions: list[int]) -> Tensor:
        found = scorer.logits(labels, [groups[at] for at in positions])
        losses = [
            _loss(settings, batch[at], prompter.scores(logits, [len(batch[at].options)])[0])
            for at, logits in zip(positions, found, strict=True)
        ]
        return torch.stack(losses).sum() / len(batch)

    return [partial(part, positions) for positions in scorer.batches(groups)]


def _loss(settings: PromptedSettings, item: TrainingList, scores: Tensor) -> Tensor:
    if settings.loss == "group":
        hard = -scores.log_softmax(dim=0)[item.answer]
    else:
        truth = one_hot(torch.tensor(item.answer), len(scores)).to(scores)
        hard = binary_cross_entropy_with_logits(scores, truth)
    return distilled(hard, scores, item.taught, settings.distillation, item.row["source"] == "real")
