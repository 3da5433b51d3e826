"""A reranker's prompts. The query comes first, so that all of one query's prompts share it.

A listwise model reads a lettered list and answers with a letter. A pointwise model reads one
candidate and answers Yes or No.
"""

import random
from collections.abc import Sequence
from itertools import islice
from string import ascii_uppercase
from typing import Any

from whywrong.backends.prompt_groups import PromptGroup
from whywrong.backends.tokens import Tokens, chat_text, defuse, encode, fit, label_ids
from whywrong.data.queries import SHORTEN, query_text
from whywrong.data.schema import Row
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.settings import Prompting

Names = list[str]


class Prompter:
    def __init__(self, tokenizer: Any, prompting: Prompting, examples: Demonstrations) -> None:
        self.tokenizer = tokenizer
        self.prompting = prompting
        self.examples = examples
        self.pointwise = prompting.kind == "pointwise"

    def options(self, row: Row, names: Names, rng: random.Random | None = None) -> list[str]:
        """Each candidate's text, with its demonstrations. Training gives `rng`."""
        shown = self.examples.pick(row, names, self.prompting.demonstrations, rng)
        return [
            defuse("\n".join([self.prompting.query.clean(name), *texts]), self.tokenizer)
            for name, texts in zip(names, shown, strict=True)
        ]

    def texts(self, rows: Sequence[Row], orders: Sequence[Sequence[list[str]]]) -> list[list[str]]:
        """For each row and its lists of options: a text that begins as its prompts do, then those.

        Only the query is ever shortened.
        """
        fields = map(self.prompting.query.fields, rows)
        queries = fit(self.tokenizer, query_text, fields, SHORTEN, self.prompting.query_tokens)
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
        words = ["Yes", "No"] if self.pointwise else ascii_uppercase[:longest_list]
        return label_ids(self.tokenizer, self._texts("", [["?"]])[1], [f" {w}" for w in words])

    def scores(self, logits: Any, sizes: Sequence[int]) -> list[Any]:
        """From a group's logits, as an array or a tensor, the scores of each of its lists."""
        if not self.pointwise:
            return [letters[:size] for letters, size in zip(logits, sizes, strict=True)]
        margins = logits[:, 0] - logits[:, 1]
        return [margins[sum(sizes[:n]) :][:size] for n, size in enumerate(sizes)]

    def _texts(self, query: str, lists: Sequence[list[str]]) -> list[str]:
        if not self.pointwise:
            return [self._lettered(query, options) for options in [[], *lists]]
        # The candidate opens the reply, so each repeats a cue of three tokens and no chat markup.
        beginning = self._chat(
            "Name a misconception, and say if it explains the wrong answer.", query
        )
        beginning += "Misconception:"
        return [beginning, *(f"{beginning} {text}\nFit:" for options in lists for text in options)]

    def _lettered(self, query: str, options: list[str]) -> str:
        lines = (f"{a}. {text}" for a, text in zip(ascii_uppercase, options, strict=False))
        instruction = "Pick the misconception behind the wrong answer."
        return self._chat(instruction, query, "Misconceptions:", *lines) + "Letter:"

    def _chat(self, *lines: str) -> str:
        return chat_text(self.tokenizer, [{"role": "user", "content": "\n".join(lines)}])
