"""A small trained reranker that compares a wrong answer with each candidate's labelled examples.

It learns from real and synthetic examples in about a minute, and needs no pretrained model.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Array, Rankings
from whywrong.data.schema import Row, names_by_id
from whywrong.reranking.interface import Names, Record, Reranker
from whywrong.reranking.matching.index import ExampleIndex
from whywrong.reranking.matching.settings import Matching, MatchingSettings
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import Job

_WEIGHTS = "networks.safetensors"


class MatchingReranker(Reranker):
    Settings = MatchingSettings
    needs_examples = True

    def __init__(self, index: ExampleIndex, networks: Any) -> None:
        self._index = index
        self._networks = networks

    @classmethod
    def train(
        cls,
        settings: MatchingSettings,
        data: TrainingData,
        candidates: Rankings,
        job: Job,
        folder: Path,
    ) -> Record:
        """Every row is an example. The real ones, and `synthetic.ratio` as many, are queries."""
        from safetensors.torch import save_file

        from whywrong.reranking.matching.training import train_network, training_lists
        from whywrong.training.loop import write_curve

        rows = pd.concat([data.real, data.accepted], ignore_index=True)
        bank = list(data.misconceptions["name"].unique())
        labels = list(rows["label"].map(names_by_id(data.misconceptions)))
        index = ExampleIndex.build(settings, rows, labels, bank)
        drawn = data.epoch(settings.synthetic.ratio, random.Random(settings.seed))
        ids = {row["id"] for row in drawn[: settings.max_lists]}
        chosen = list(rows.index[rows["id"].isin(ids)])
        lists = list(training_lists(settings, index, rows, chosen, bank))
        networks, losses = _networks(settings, settings.seed), []
        for number, network in enumerate(networks):
            losses += train_network(settings, network, lists, settings.seed + number)
        write_curve(job.curves, losses)
        folder.mkdir(exist_ok=True)
        index.save(folder)
        save_file(networks.state_dict(), folder / _WEIGHTS)
        return settings.model_dump(include={*Matching.model_fields})

    @classmethod
    def load(
        cls, folder: Path, record: Record, runtime: Runtime, inference: Inference | None
    ) -> Self:
        from safetensors.torch import load_file

        settings = Matching(**record)
        networks = _networks(settings, 0).requires_grad_(False)
        networks.load_state_dict(load_file(folder / _WEIGHTS))
        return cls(ExampleIndex.load(settings, folder), networks)

    def scores(self, rows: Sequence[Row], lists: Sequence[Names]) -> list[Array]:
        return [
            np.mean(
                [network([evidence]).numpy() for network in self._networks], axis=0, dtype=float
            )
            for evidence in self._index.evidence(rows, lists)
        ]


def _networks(settings: Matching, seed: int) -> Any:
    import torch

    from whywrong.reranking.matching.network import MatchingNetwork

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return torch.nn.ModuleList(MatchingNetwork(settings) for _ in range(settings.networks))
