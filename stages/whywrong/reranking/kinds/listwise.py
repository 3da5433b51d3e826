"""A language model reads a lettered list of candidates, and answers with a letter."""

from collections.abc import Sequence
from string import Template, ascii_uppercase
from typing import Annotated, Any, Self

from pydantic import model_validator

from whywrong.reranking.prompted import PromptedReranker
from whywrong.reranking.prompts import Prompter
from whywrong.reranking.settings import MAX_LIST, Prompt, PromptedSettings
from whywrong.settings import Mark


class ListwiseSettings(PromptedSettings):
    longest_list = MAX_LIST

    prompt: Annotated[Prompt, Mark.UNLISTED] = Prompt(
        message="Pick the misconception behind the wrong answer.\n$query\nMisconceptions:$options",
        option="\n$label. $text",
        reply="Letter:",
        labels=[f" {letter}" for letter in ascii_uppercase],
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len(self.prompt.labels) != MAX_LIST:
            raise ValueError(f"prompt.labels should have one for each of {MAX_LIST} options")
        if max(self.list_sizes) > MAX_LIST:
            raise ValueError(f"list_sizes goes beyond the {MAX_LIST} letters of a list")
        if self.loss == "independent":
            raise ValueError("the independent loss is for a pointwise reranker")
        return self


class ListwisePrompter(Prompter):
    def scores(self, logits: Any, sizes: Sequence[int]) -> list[Any]:
        return [letters[:size] for letters, size in zip(logits, sizes, strict=True)]

    def _labels(self, longest_list: int) -> list[str]:
        return self.prompt.labels[:longest_list]

    def _texts(self, query: str, lists: Sequence[list[str]]) -> list[str]:
        return [self._chat(query, self._lettered(options)) for options in [[], *lists]]

    def _lettered(self, options: list[str]) -> str:
        line, pairs = Template(self.prompt.option), zip(self.prompt.labels, options, strict=False)
        return "".join(line.substitute(label=label.strip(), text=text) for label, text in pairs)


class ListwiseReranker(PromptedReranker):
    Settings = ListwiseSettings
    Prompter = ListwisePrompter
