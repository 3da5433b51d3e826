"""Params of a dense retriever."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from whywrong.backends.settings import ModelName, Training
from whywrong.data.queries import QueryView
from whywrong.settings import Name, Settings, Share
from whywrong.training.examples import RANDOM, Folds, Mix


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
    layers: Annotated[int, Field(ge=1)] | None
    frozen_layers: int = Field(ge=0)
    loss: Literal["contrastive", "arcface"]
    scale: float = Field(gt=0)
    margin: float = Field(ge=0, lt=1.5)
    gradient_cache: bool
    candidates: Name
    negative_count: int = Field(ge=0)
    negatives: Literal["seen", "all"]
    negative_depth: Annotated[int, Field(ge=1)] | None
    distillation: Share
    cases: int = Field(ge=0)
    rationale_dropout: Share
    folds: Folds | None
    synthetic: Mix
    pretrain_epochs: int = Field(ge=0)
    training: Training

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.candidates != RANDOM and not self.negative_count:
            raise ValueError(f"candidates is {self.candidates}, but negative_count takes none")
        if self.distillation and self.loss != "contrastive":
            raise ValueError("distillation needs the contrastive loss")
        return self
