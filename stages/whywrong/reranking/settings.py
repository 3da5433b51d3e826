"""Params of a listwise reranker."""

from typing import Annotated, Literal

from pydantic import Field

from whywrong.corpus.mixing import Mix
from whywrong.corpus.queries import QueryView
from whywrong.engines.settings import ModelName, Training
from whywrong.reranking.steps import MAX_LIST
from whywrong.support.params import Settings, Share


class Prompting(Settings):
    """What prediction needs, and so what a trained reranker stores."""

    query: QueryView
    query_tokens: int = Field(ge=16)


class ListwiseSettings(Prompting):
    model: ModelName
    layers: Annotated[int, Field(ge=1)] | None
    list_sizes: list[Annotated[int, Field(ge=2, le=MAX_LIST)]] = Field(min_length=1)
    negatives: Literal["seen", "all"]
    rationale_dropout: Share
    max_lists: Annotated[int, Field(ge=1)] | None
    synthetic: Mix
    training: Training
