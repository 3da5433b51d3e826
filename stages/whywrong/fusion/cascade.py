"""Run fitted steps one after another, as tagging does."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack

import pandas as pd

from whywrong.data.rankings import Rankings, stack
from whywrong.fusion.weights import fuse
from whywrong.progress import progress
from whywrong.reranking.steps import FittedStep
from whywrong.reranking.windows import Reranker, score_window

_BLOCK_ROWS = 32  # A 500-token prefix is about 25 MB in a model of 135M to 7B parameters.


def rerank(
    steps: Sequence[FittedStep],
    load: Callable[[str], Reranker],
    rows: pd.DataFrame,
    bank: pd.DataFrame,
    seen: Collection[str],
    incoming: Rankings,
) -> Rankings:
    """A model that serves several steps computes each query once. `load` should cache."""
    uses = Counter(name for step in steps for name in step.models)
    repeated = [name for name, count in uses.items() if count > 1]
    size = _BLOCK_ROWS if repeated else len(rows)
    blocks = []
    for at in progress(range(0, len(rows), size), "Reranking"):
        block = rows[at : at + size]
        rankings = incoming.select(block["id"])
        with ExitStack() as memories:
            for name in repeated:
                memories.enter_context(load(name).keeping_stems())
            for step in steps:
                scores = score_window(step, load, block, bank, seen, rankings)
                rankings = fuse(rankings, scores, step.first, step.weight)
        blocks.append(rankings)
    return stack(blocks)
