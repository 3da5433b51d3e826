"""Fine-tune a dense retriever."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from whywrong.backends.distributed import world
from whywrong.backends.embedding import Embedder
from whywrong.backends.loading import Model
from whywrong.data.rankings import Rankings
from whywrong.errors import InputError
from whywrong.retrieval.dense import embedder_for, unit_length
from whywrong.retrieval.late_interaction import all_matches, token_weights
from whywrong.retrieval.losses import ArcFace, contrastive_loss
from whywrong.retrieval.pairs import Pair, PairSource
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.texts import Texts
from whywrong.training.examples import TrainingData
from whywrong.training.fine_tuning import fine_tune
from whywrong.training.jobs import Job
from whywrong.training.loop import Part, train


def train_dense(
    settings: DenseSettings, data: TrainingData, candidates: Rankings, job: Job
) -> Model:
    def fit(model: Model, fold: int | None) -> list[float]:
        if settings.frozen_layers:
            _freeze(model.network, settings.frozen_layers)
        texts = Texts(settings, model.tokenizer, model.max_tokens)
        source = PairSource(settings, texts, data.without(settings.folds, fold), candidates)
        labels = texts.labels(source.labels)
        loss = PairLoss(embedder_for(model, settings), settings, labels)
        heads = [loss.arcface] if loss.arcface else []
        context = settings.decisive(), labels
        return train(model, source.epochs(), loss.parts, settings.training, job, context, heads)

    folds = settings.folds.held_out if settings.folds else [None]
    return fine_tune(settings.model, False, settings.layers, settings.training, job, folds, fit)


class PairLoss:
    def __init__(self, embedder: Embedder, settings: DenseSettings, labels: list[str]) -> None:
        self.embedder = embedder
        self.settings = settings
        self.labels = embedder.tokenize(labels)
        self.weights = token_weights(self.labels)
        self.arcface = None
        if settings.loss == "arcface":
            vectors = torch.tensor(embedder.embed(labels), device=embedder.model.network.device)
            centres = normalize(vectors - vectors.mean(dim=0))
            self.arcface = ArcFace(centres, settings.scale, settings.margin)

    def parts(self, batch: Sequence[Pair]) -> list[Part]:
        """The loss cannot be split by rows. Each process computes it all, from shared passes."""
        return [partial(self._loss, batch)] * world()

    def _loss(self, batch: Sequence[Pair]) -> Tensor:
        settings, embedder, count = self.settings, self.embedder, len(batch)
        labels = sorted({label for pair in batch for label in (pair.label, *pair.negatives)})
        rows = embedder.tokenize([pair.query for pair in batch]) + [self.labels[n] for n in labels]
        late = 0 if self.arcface else settings.late_interaction
        states = embedder.states(rows, settings.gradient_cache) if late else []
        vectors = (
            embedder.pool(rows, states) if late else embedder.vectors(rows, settings.gradient_cache)
        )
        queries = unit_length(vectors[:count])
        if self.arcface:
            own, columns = (
                torch.tensor(classes, device=vectors.device)
                for classes in ([pair.label for pair in batch], labels)
            )
            return self.arcface(queries, own, unit_length(vectors[count:]), columns) / world()
        scores = queries @ unit_length(vectors[count:], settings.normalize).T
        if late:
            matches = all_matches(states[:count], states[count:], [self.weights[n] for n in labels])
            scores = scores + late * (matches - scores)
        logits = settings.scale * scores
        return contrastive_loss(logits, batch, labels, settings.distillation) / world()


def _freeze(network: Any, count: int) -> None:
    """The embeddings and the first layers, which the backward pass then never reaches."""
    depth = network.config.num_hidden_layers
    if count >= depth:
        raise InputError(f"frozen_layers is {count}, which leaves none of {depth} to train")
    layers = next(
        m for m in network.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == depth
    )
    first_free = next(layers[count].parameters())
    for weight in network.parameters():
        if weight is first_free:
            break
        weight.requires_grad = False
