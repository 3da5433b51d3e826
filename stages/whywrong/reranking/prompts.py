"""A reranker's prompts. The query comes first, so that all of one query's prompts share it."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice
from string import Template
from typing import Any

from whywrong.backends.prompt_groups import PromptGroup
from whywrong.backends.tokens import Tokens, chat_text, defuse, encode, fit, label_ids
from whywrong.data.schema import Row
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.interface import Names
from whywrong.reranking.settings import Prompting


class Prompter(ABC):
    def __init__(self, tokenizer: Any, prompting: Prompting, examples: Demonstrations) -> None:
        self.tokenizer = tokenizer
        self.prompting = prompting
        self.prompt = prompting.prompt
        self.examples = examples

    def options(self, row: Row, names: Names, rng: random.Random | None = None) -> list[str]:
        """Each candidate's text, with its demonstrations. Training gives `rng`."""
        shown = self.examples.pick(row, names, self.prompting.demonstrations, rng)
        join = self.prompt.demonstration_separator.join
        return [
            defuse(join([self.prompting.query.clean(name), *texts]), self.tokenizer)
            for name, texts in zip(names, shown, strict=True)
        ]

    def texts(self, rows: Sequence[Row], orders: Sequence[Sequence[list[str]]]) -> list[list[str]]:
        """For each row and its lists of options: a text that begins as its prompts do, then those.

        Only the query is ever shortened.
        """
        view, budget = self.prompting.query, self.prompting.query_tokens
        queries = fit(self.tokenizer, view.text, map(view.fields, rows), view.shorten, budget)
        return list(map(self._texts, queries, orders))

    def groups(
        self, rows: Sequence[Row], orders: Sequence[Sequence[list[str]]]
    ) -> list[PromptGroup]:
        texts = self.texts(rows, orders)
        tokens = iter(encode(self.tokenizer, [text for group in texts for text in group]))
        return [
            PromptGroup.of(next(tokens), list(islice(tokens, len(group) - 1))) for group in texts
        ]

    def labels(self, longest_list: int) -> Tokens:
        return label_ids(self.tokenizer, self._texts("", [["?"]])[1], self._labels(longest_list))

    def one_prompts_options(self, options: list[str], rng: random.Random) -> list[str]:
        """As much of a list as a single prompt shows."""
        return options

    @abstractmethod
    def scores(self, logits: Any, sizes: Sequence[int]) -> list[Any]:
        """From a group's logits, as an array or a tensor, the scores of each of its lists."""

    @abstractmethod
    def _labels(self, longest_list: int) -> list[str]: ...

    @abstractmethod
    def _texts(self, query: str, lists: Sequence[list[str]]) -> list[str]:
        """One row of `texts`."""

    def _chat(self, query: str, options: str = "") -> str:
        message = Template(self.prompt.message).substitute(query=query, options=options)
        return chat_text(self.tokenizer, [{"role": "user", "content": message}]) + self.prompt.reply
