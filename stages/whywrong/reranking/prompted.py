"""What the kinds of reranker that are a fine-tuned language model share, on either engine."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import ClassVar, Self

from whywrong.backends.prompt_groups import PrefixCache
from whywrong.backends.runtimes import Scorer, load_scorer
from whywrong.backends.settings import Inference, Runtime
from whywrong.data.rankings import Array, Rankings
from whywrong.data.schema import Row
from whywrong.files import read_json, write_json, write_text
from whywrong.progress import progress
from whywrong.reranking import prompts
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.interface import Names, Record, Reranker
from whywrong.reranking.settings import PromptedSettings, Prompting
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import Job

DEMONSTRATIONS = "demonstrations.json"
TRAINING_PROMPTS = "training_prompts.json"
"""Some of the prompts that it trained on, as tokens. Only quantization reads them."""
_BLOCK_ROWS = 64  # Whose prompts are held at once.


class PromptedReranker(Reranker):
    Prompter: ClassVar[type[prompts.Prompter]]

    def __init__(
        self, scorer: Scorer, prompter: prompts.Prompter, cache: PrefixCache | None = None
    ) -> None:
        self.scorer = scorer
        self.prompter = prompter
        self._cache = cache

    @classmethod
    def train(
        cls,
        settings: PromptedSettings,
        data: TrainingData,
        candidates: Rankings,
        job: Job,
        folder: Path,
    ) -> Record:
        from whywrong.reranking.training import train_prompted  # It imports torch.

        trained = train_prompted(cls.Prompter, settings, data, candidates, job)
        trained.model.save(folder)
        write_json(folder / DEMONSTRATIONS, trained.prompter.examples.by_name)
        write_text(folder / TRAINING_PROMPTS, json.dumps(trained.prompts))
        return settings.model_dump(include={*Prompting.model_fields})

    @classmethod
    def load(
        cls, folder: Path, record: Record, runtime: Runtime, inference: Inference | None
    ) -> Self:
        examples = Demonstrations(read_json(folder / DEMONSTRATIONS))
        scorer = load_scorer(str(folder), runtime, inference)
        return cls(scorer, cls.Prompter(scorer.tokenizer, Prompting(**record), examples))

    def scores(self, rows: Sequence[Row], lists: Sequence[Names]) -> list[Array]:
        """Neighbouring lists for one and the same row share the work on its query."""
        pairs = zip(rows, lists, strict=True)
        runs = [list(run) for _, run in groupby(pairs, key=lambda pair: id(pair[0]))]
        labels, prompter = self.prompter.labels(max(map(len, lists))), self.prompter
        found = []
        for at in progress(range(0, len(runs), _BLOCK_ROWS), "Reranking"):
            block = runs[at : at + _BLOCK_ROWS]
            orders = [[prompter.options(*pair) for pair in run] for run in block]
            groups = prompter.groups([run[0][0] for run in block], orders)
            read = self.scorer.read(groups, labels, self._cache)
            for logits, shown in zip(read, orders, strict=True):
                found += prompter.scores(logits, list(map(len, shown)))
        return found

    def with_cache(self) -> Self:
        return type(self)(self.scorer, self.prompter, {})

    def close(self) -> None:
        self.scorer.close()
