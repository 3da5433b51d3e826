"""Fine-tune a listwise reranker with cross-entropy over each list's letters."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy

from whywrong.corpus.mixing import TrainingData
from whywrong.corpus.rankings import Rankings
from whywrong.engines.batching import by_length
from whywrong.engines.labels import label_logits
from whywrong.engines.loading import load_for_training
from whywrong.engines.settings import Runtime
from whywrong.engines.training import train
from whywrong.reranking.lists import TrainingList, draw_lists
from whywrong.reranking.listwise import ListwiseReranker
from whywrong.reranking.settings import ListwiseSettings


def train_listwise(
    settings: ListwiseSettings,
    runtime: Runtime,
    data: TrainingData,
    candidates: Rankings,
    curves: Path,
) -> ListwiseReranker:
    model = load_for_training(settings.model, runtime, settings.training, True, settings.layers)
    reranker = ListwiseReranker(model, settings)
    rng = random.Random(settings.training.seed)
    epochs = [draw_lists(settings, data, candidates, rng) for _ in range(settings.training.epochs)]
    letters = reranker.letter_ids(max(settings.list_sizes))
    train(model.network, epochs, partial(list_losses, reranker, letters), settings.training, curves)
    return reranker


def list_losses(
    reranker: ListwiseReranker, letters: list[int], batch: Sequence[TrainingList]
) -> Iterator[torch.Tensor]:
    """The batch's mean loss, in parts that each fit the token budget."""
    prompts = reranker.prompts([item.row for item in batch], [item.names for item in batch])
    for part in by_length(list(map(len, prompts)), reranker.model.runtime.batch_tokens, True):
        logits = label_logits(reranker.model, letters, [prompts[i] for i in part])
        sizes = torch.tensor([len(batch[i].names) for i in part], device=logits.device)
        answers = torch.tensor([batch[i].answer for i in part], device=logits.device)
        unused = torch.arange(len(letters), device=logits.device) >= sizes[:, None]
        yield cross_entropy(logits.masked_fill(unused, -torch.inf), answers, reduction="sum") / len(
            batch
        )
