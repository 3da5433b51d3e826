"""A reranker that is a language model: listwise or pointwise, on either engine."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import log_softmax

from whywrong.backends.runtimes import Scorer, load_scorer
from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Array
from whywrong.data.schema import Row
from whywrong.files import read_json, write_json
from whywrong.progress import progress
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.prompts import Names, Prompter
from whywrong.reranking.settings import Prompting

RECORDS = ("reranker.json", "demonstrations.json")
_FORMAT_1 = {"kind": "listwise", "demonstrations": 0, "demonstration_tokens": 16}
"""What a record of format 1 means by the keys that it lacks."""
_BLOCK_ROWS = 64  # Whose prompts are held at once.


class PromptedReranker:
    def __init__(self, scorer: Scorer, prompter: Prompter) -> None:
        self.scorer = scorer
        self.prompter = prompter

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, inference: Inference | None = None) -> Self:
        prompting = Prompting.model_validate(_FORMAT_1 | read_json(folder / RECORDS[0]))
        examples = Demonstrations(
            read_json(folder / RECORDS[1]) if prompting.demonstrations else {}
        )
        scorer = load_scorer(str(folder), runtime, inference)
        return cls(scorer, Prompter(scorer.tokenizer, prompting, examples))

    def log_probs(self, rows: Sequence[Row], lists: Sequence[Names]) -> Array:
        """Neighbouring lists for one and the same row share the work on its query."""
        runs = groupby(zip(rows, lists, strict=True), key=lambda pair: id(pair[0]))
        runs_ = [list(run) for _, run in runs]
        width = max(map(len, lists))
        labels, prompter = self.prompter.labels(width), self.prompter
        found = []
        for at in progress(range(0, len(runs_), _BLOCK_ROWS), "Reranking"):
            block = runs_[at : at + _BLOCK_ROWS]
            orders = [[prompter.options(*pair) for pair in run_] for run_ in block]
            groups = prompter.groups([run_[0][0] for run_ in block], orders)
            for logits, shown in zip(self.scorer.read(groups, labels), orders, strict=True):
                found += prompter.scores(logits, list(map(len, shown)))
        padded = [np.pad(row, (0, width - len(row)), constant_values=-np.inf) for row in found]
        return log_softmax(np.stack(padded), axis=1)

    def keeping_stems(self) -> AbstractContextManager[None]:
        return self.scorer.keeping_stems()

    def close(self) -> None:
        self.scorer.close()


def save_prompter(prompter: Prompter, folder: Path) -> None:
    write_json(
        folder / RECORDS[0], prompter.prompting.model_dump(include={*Prompting.model_fields})
    )
    write_json(folder / RECORDS[1], prompter.examples.by_name)
