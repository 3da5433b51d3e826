"""A language model reads one candidate at a time, and answers Yes or No."""

import random
from collections.abc import Sequence
from string import Template
from typing import Annotated, Any

from whywrong.reranking.prompted import PromptedReranker
from whywrong.reranking.prompts import Prompter
from whywrong.reranking.settings import Prompt, PromptedSettings
from whywrong.settings import Mark


class PointwiseSettings(PromptedSettings):
    # The candidate opens the reply, so each repeats a cue of three tokens and no chat markup.
    prompt: Annotated[Prompt, Mark.UNLISTED] = Prompt(
        message="Name a misconception, and say if it explains the wrong answer.\n$query",
        reply="Misconception:",
        option=" $text\nFit:",
        labels=[" Yes", " No"],
    )


class PointwisePrompter(Prompter):
    def scores(self, logits: Any, sizes: Sequence[int]) -> list[Any]:
        margins = logits[:, 0] - logits[:, 1]
        return [margins[sum(sizes[:n]) :][:size] for n, size in enumerate(sizes)]

    def one_prompts_options(self, options: list[str], rng: random.Random) -> list[str]:
        return [rng.choice(options)]

    def _labels(self, longest_list: int) -> list[str]:
        return self.prompt.labels

    def _texts(self, query: str, lists: Sequence[list[str]]) -> list[str]:
        prefix, line = self._chat(query), Template(self.prompt.option)
        texts = (text for options in lists for text in options)
        return [prefix, *(prefix + line.substitute(label="", text=text) for text in texts)]


class PointwiseReranker(PromptedReranker):
    Settings = PointwiseSettings
    Prompter = PointwisePrompter
