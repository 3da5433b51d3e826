"""Training answers to show beside a candidate, as examples of it."""

import random
from collections import defaultdict
from string import Template
from typing import Any, Self

import pandas as pd

from whywrong.backends.tokens import fit
from whywrong.data.sampling import stable_hash
from whywrong.data.schema import Row, names_by_id, records
from whywrong.data.wording import wording
from whywrong.reranking.settings import Prompting


class Demonstrations:
    def __init__(self, by_name: dict[str, list[list[str]]]) -> None:
        self.by_name = by_name
        """For each misconception's name, pairs of a question's wording and the text to show."""

    @classmethod
    def build(
        cls, real: pd.DataFrame, bank: pd.DataFrame, prompting: Prompting, tokenizer: Any
    ) -> Self:
        rows = sorted(records(real), key=lambda row: stable_hash(row["id"]))
        render = Template(prompting.prompt.demonstration).substitute
        fields = map(prompting.query.fields, rows)
        texts = fit(tokenizer, render, fields, ["question"], prompting.demonstration_tokens)
        name_of, by_name = names_by_id(bank), defaultdict(list)
        for row, text in zip(rows, texts, strict=True):
            by_name[name_of[row["label"]]].append([wording(row["question"]), text])
        return cls(dict(by_name))

    def pick(
        self, row: Row, names: list[str], count: int, rng: random.Random | None
    ) -> list[list[str]]:
        """Never from the row's own question: another of its answers often has the same label.

        In training, each name gets a random number of them. The row's label may have no other
        example, and a model must not learn to favour the candidate that has none.
        """
        own = wording(row["question"])
        picked = []
        for name in names:
            texts = [text for question, text in self.by_name.get(name, []) if question != own]
            if rng:
                texts = rng.sample(texts, min(len(texts), rng.randint(0, count)))
            picked.append(texts[:count])
        return picked
