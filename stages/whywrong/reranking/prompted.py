"""A reranker that is a language model: listwise or pointwise, on either engine."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import log_softmax

from whywrong.corpus.rankings import Array
from whywrong.corpus.schema import Row
from whywrong.engines.settings import Inference, Runtime
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.opening import Reader, open_reader
from whywrong.reranking.prompts import Names, Prompter
from whywrong.reranking.settings import Prompting
from whywrong.support.files import read_json, write_json
from whywrong.support.progress import progress

RECORDS = ("reranker.json", "demonstrations.json")
_FORMAT_1 = {"kind": "listwise", "demonstrations": 0, "demonstration_tokens": 16}
"""What a record of format 1 means by the keys that it lacks."""
_BLOCK_ROWS = 64  # Whose prompts are held at once.


class PromptedReranker:
    def __init__(self, reader: Reader, prompter: Prompter) -> None:
        self.reader = reader
        self.prompter = prompter

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, inference: Inference | None = None) -> Self:
        prompting = Prompting.model_validate(_FORMAT_1 | read_json(folder / RECORDS[0]))
        examples = Demonstrations(
            read_json(folder / RECORDS[1]) if prompting.demonstrations else {}
        )
        reader = open_reader(str(folder), runtime, inference)
        return cls(reader, Prompter(reader.tokenizer, prompting, examples))

    def log_probs(self, rows: Sequence[Row], lists: Sequence[Names]) -> Array:
        """Neighbouring lists for one and the same row share the work on its query."""
        runs = groupby(zip(rows, lists, strict=True), key=lambda pair: id(pair[0]))
        groups = [list(run) for _, run in runs]
        width = max(map(len, lists))
        labels, prompter = self.prompter.labels(width), self.prompter
        found = []
        for at in progress(range(0, len(groups), _BLOCK_ROWS), "Reranking"):
            block = groups[at : at + _BLOCK_ROWS]
            orders = [[prompter.options(*pair) for pair in group] for group in block]
            forks = prompter.forks([group[0][0] for group in block], orders)
            for logits, shown in zip(self.reader.read(forks, labels), orders, strict=True):
                found += prompter.scores(logits, list(map(len, shown)))
        padded = [np.pad(row, (0, width - len(row)), constant_values=-np.inf) for row in found]
        return log_softmax(np.stack(padded), axis=1)

    def keeping_stems(self) -> AbstractContextManager[None]:
        return self.reader.keeping_stems()

    def close(self) -> None:
        self.reader.close()


def save_prompter(prompter: Prompter, folder: Path) -> None:
    write_json(
        folder / RECORDS[0], prompter.prompting.model_dump(include={*Prompting.model_fields})
    )
    write_json(folder / RECORDS[1], prompter.examples.by_name)
