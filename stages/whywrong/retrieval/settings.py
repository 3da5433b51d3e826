"""Params of a dense retriever."""

from typing import Literal

from pydantic import Field

from whywrong.corpus.mixing import Mix
from whywrong.corpus.queries import QueryView
from whywrong.engines.settings import ModelName, Training
from whywrong.support.params import Settings, Share


class Encoding(Settings):
    """What prediction needs, and so what a trained retriever stores."""

    pooling: Literal["mean", "last"]
    query: QueryView
    query_prefix: str
    query_tokens: int = Field(ge=16)
    conclusion_weight: float = Field(ge=0)
    late_interaction: Share
    label_prefix: str
    label_tokens: int = Field(ge=16)
    explanation: Literal["none", "appended", "averaged"]


class DenseSettings(Encoding):
    model: ModelName
    loss: Literal["contrastive", "arcface"]
    scale: float = Field(gt=0)
    margin: float = Field(ge=0, lt=1.5)
    gradient_cache: bool
    cases: int = Field(ge=0)
    rationale_dropout: Share
    synthetic: Mix
    pretrain_epochs: int = Field(ge=0)
    training: Training
