"""Train matching networks on rows that are each shown only other constructs' examples."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from whywrong.data.rankings import top_positions
from whywrong.data.schema import constructs, records
from whywrong.progress import progress
from whywrong.reranking.interface import Names
from whywrong.reranking.matching.index import Evidence, ExampleIndex
from whywrong.reranking.matching.network import MatchingNetwork
from whywrong.reranking.matching.settings import MatchingSettings

_BATCH_LISTS = 32
_LEAST_STEPS = 100  # A few epochs of a few dozen rows would leave the weights as they were drawn.


class TrainingList(NamedTuple):
    evidence: Evidence
    answer: int


def training_lists(
    settings: MatchingSettings,
    index: ExampleIndex,
    rows: pd.DataFrame,
    chosen: list[int],
    bank: Names,
) -> Iterator[TrainingList]:
    """`rows` are the index's examples, of which those `chosen` serve as queries.

    A row whose label is not among its candidates is left out. Were the label added, or the
    candidates taken from a retriever that had trained on the row, the network would learn that the
    candidate which is least like the others is the label.
    """
    owners = pd.Index(bank).get_indexer(pd.Index(index.labels))
    # A synthetic row's construct is only a description, which other questions may repeat.
    groups = pd.factorize(
        np.where(index.real, constructs(rows), rows["source"] + rows["question_id"])
    )[0]
    name_keys = index.name_keys(bank)
    queries = zip(*index.queries(records(rows.iloc[chosen])), strict=True)
    for at, (query, name_query) in zip(progress(chosen, "Comparing"), queries, strict=True):
        cosines = index.by_example.cosines(index.keys, None, query)
        names = index.by_name.cosines(name_keys, None, name_query)
        others = groups != groups[at]
        closest = np.zeros(len(bank))
        np.maximum.at(closest, owners[others], cosines.mean(axis=1)[others])
        listed = top_positions(closest + names.mean(axis=1), settings.list_size)
        places = np.full(len(bank), -1)
        places[listed] = np.arange(len(listed))
        if (answer := places[owners[at]]) >= 0:
            evidence = Evidence(cosines, index.real, places[owners], names[listed])
            yield TrainingList(evidence.keeping(others & (evidence.owners >= 0)), answer)


def train_network(
    settings: MatchingSettings, network: MatchingNetwork, lists: list[TrainingList], seed: int
) -> list[float]:
    """Returns the losses."""
    if not lists:
        return []
    rng, size = np.random.default_rng(seed), min(_BATCH_LISTS, len(lists))
    steps = max(_LEAST_STEPS, settings.epochs * len(lists) // size)
    order = np.concatenate(
        [rng.permutation(len(lists)) for _ in range(steps * size // len(lists) + 1)]
    )
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, settings.learning_rate, steps, pct_start=0.1
    )

    def thinned(evidence: Evidence) -> Evidence:
        kept = rng.random(len(evidence.names)) >= settings.example_dropout
        return evidence.keeping(kept[evidence.owners])

    losses = []
    for positions in order[: steps * size].reshape(steps, size):
        batch = [lists[at] for at in positions]
        logits = network([thinned(each.evidence) for each in batch]).view(size, -1)
        loss = torch.nn.functional.cross_entropy(
            logits, torch.tensor([each.answer for each in batch])
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return losses
