"""Fine-tune a dense retriever."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn.functional import normalize

from whywrong.corpus.mixing import TrainingData
from whywrong.engines.batching import Tokens
from whywrong.engines.embedding import Embedder
from whywrong.engines.hardware import device
from whywrong.engines.loading import load_for_training
from whywrong.engines.settings import Runtime
from whywrong.engines.training import train
from whywrong.retrieval.arcface import ArcFace
from whywrong.retrieval.contrastive import Contrastive
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.pairs import Pair, PairSource
from whywrong.retrieval.settings import DenseSettings


def train_dense(
    settings: DenseSettings, runtime: Runtime, data: TrainingData, curves: Path
) -> DenseRetriever:
    model = load_for_training(settings.model, runtime, settings.training, causal=False)
    retriever = DenseRetriever(model, settings)
    source = PairSource(settings, retriever, data)
    texts = retriever.label_texts(source.labels)
    loss: torch.nn.Module = Contrastive(settings.scale)
    if settings.loss == "arcface":
        vectors = torch.tensor(
            retriever.embedder.embed(texts, "Embedding the bank"), device=device()
        )
        loss = ArcFace(normalize(vectors - vectors.mean(dim=0)), settings.scale, settings.margin)
    labels = retriever.embedder.tokenize(texts)
    losses = partial(pair_losses, retriever.embedder, loss, labels, settings.gradient_cache)
    train(
        torch.nn.ModuleList([model.network, loss]),
        source.epochs(),
        losses,
        settings.training,
        curves,
    )
    return retriever


def pair_losses(
    embedder: Embedder,
    loss: torch.nn.Module,
    labels: list[Tokens],
    gradient_cache: bool,
    batch: Sequence[Pair],
) -> Iterator[torch.Tensor]:
    classes, columns = torch.tensor([pair.label for pair in batch]).unique(return_inverse=True)
    queries = embedder.tokenize([pair.query for pair in batch])
    vectors = embedder.vectors(queries + [labels[i] for i in classes.tolist()], gradient_cache)
    yield loss(
        vectors[: len(batch)], vectors[len(batch) :], columns.to(device()), classes.to(device())
    )
