"""Params of a reranker that is a language model, and of the stages around it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from whywrong.backends.settings import ModelName, Training
from whywrong.data.queries import QueryView
from whywrong.reranking.steps import MAX_LIST
from whywrong.settings import Name, Settings, Share
from whywrong.training.examples import Folds, Mix

KEPT_PROMPTS = 1024
"""Training keeps this many of its prompts, on which quantization calibrates."""


class Prompting(Settings):
    """What prediction needs, and so what a trained reranker stores."""

    kind: Literal["listwise", "pointwise"]
    query: QueryView
    query_tokens: int = Field(ge=16)
    demonstrations: int = Field(ge=0)
    demonstration_tokens: int = Field(ge=16)


class RerankerSettings(Prompting):
    model: ModelName
    layers: Annotated[int, Field(ge=1)] | None
    candidates: Name
    list_sizes: list[Annotated[int, Field(ge=2)]] = Field(min_length=1)
    negatives: Literal["seen", "all"]
    negative_depth: Annotated[int, Field(ge=1)] | None
    loss: Literal["group", "independent"]
    distillation: Share
    rationale_dropout: Share
    max_lists: Annotated[int, Field(ge=1)] | None
    folds: Folds | None
    synthetic: Mix
    training: Training

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.kind == "listwise" and max(self.list_sizes) > MAX_LIST:
            raise ValueError(f"list_sizes goes beyond the {MAX_LIST} letters of a list")
        if self.kind == "listwise" and self.loss == "independent":
            raise ValueError("the independent loss is for a pointwise reranker")
        return self


class Panel(Settings):
    """Teachers that score the training rows' candidates, for others to distil."""

    models: list[Name] = Field(min_length=1)
    candidates: Name
    depth: int = Field(ge=2)
    synthetic: Mix
