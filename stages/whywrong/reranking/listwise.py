"""A causal model reads a lettered list of misconceptions and answers with one letter."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Self

import torch

from whywrong.corpus.queries import SHORTEN, query_text
from whywrong.corpus.rankings import Array
from whywrong.corpus.schema import Row
from whywrong.engines.batching import Tokens, map_rows
from whywrong.engines.labels import label_logits
from whywrong.engines.loading import Model, load_model
from whywrong.engines.settings import Runtime
from whywrong.engines.tokens import chat_text, encode, fit, label_ids
from whywrong.reranking.settings import Prompting
from whywrong.support.files import read_json, write_json

_INSTRUCTION = "Pick the misconception behind the wrong answer."
_CUE = "Letter:"
_RECORD = "reranker.json"


class ListwiseReranker:
    def __init__(self, model: Model, prompting: Prompting) -> None:
        self.model = model
        self.prompting = prompting

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self:
        prompting = Prompting.model_validate(read_json(folder / _RECORD))
        return cls(load_model(str(folder), runtime, causal=True), prompting)

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        write_json(folder / _RECORD, self.prompting.model_dump(include={*Prompting.model_fields}))

    def prompts(self, rows: Sequence[Row], lists: Sequence[Sequence[str]]) -> list[Tokens]:
        """Only the query is ever shortened; the options and the cue stay whole."""
        fields = map(self.prompting.query.fields, rows)
        queries = fit(
            self.model.tokenizer, query_text, fields, SHORTEN, self.prompting.query_tokens
        )
        return encode(self.model.tokenizer, list(map(self._prompt, queries, lists)))

    def letter_ids(self, count: int) -> list[int]:
        letters = [f" {letter}" for letter in ascii_uppercase[:count]]
        return label_ids(self.model.tokenizer, self._prompt("", []), letters)

    @torch.inference_mode()
    def log_probs(self, rows: Sequence[Row], lists: Sequence[Sequence[str]]) -> Array:
        """[rows, options], for lists of one size."""
        logits = partial(label_logits, self.model, self.letter_ids(len(lists[0])))
        scores = map_rows(
            logits, self.prompts(rows, lists), self.model.runtime.batch_tokens, "Reranking"
        )
        return scores.log_softmax(dim=1).double().cpu().numpy()

    def _prompt(self, query: str, names: Sequence[str]) -> str:
        options = (
            f"{letter}. {self.prompting.query.clean(name)}"
            for letter, name in zip(ascii_uppercase, names, strict=False)
        )
        content = "\n".join([_INSTRUCTION, query, "Misconceptions:", *options])
        return chat_text(self.model.tokenizer, [{"role": "user", "content": content}]) + _CUE
