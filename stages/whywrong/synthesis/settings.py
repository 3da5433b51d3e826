"""Params of the teacher's stages."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from whywrong.backends.settings import ModelName, Training
from whywrong.llm.settings import Role
from whywrong.settings import Name, Settings, Share

Limit = Annotated[int, Field(ge=0)] | None
"""At most this many, where None is no cap."""


class Roles(Settings):
    explainer: Role
    reasoner: Role
    writer: Role
    solver: Role
    judge: Role


class Gaps(Settings):
    limit: Limit


class Rationales(Gaps):
    others: list[ModelName]


class Judging(Settings):
    mode: Literal["labels", "reasoned"]
    scale: int = Field(ge=1, le=10)
    threshold: float = Field(ge=0)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.threshold >= self.scale:
            raise ValueError(f"threshold is {self.threshold}, and no score is above {self.scale}")
        return self


class JudgeCheck(Settings):
    rows: int = Field(ge=0)


class Curation(Settings):
    near_copy: Share
    merge_model: ModelName
    merge_match: Share
    merge_drop: Share


class Importing(Settings):
    judge: bool


class Generation(Settings):
    after: Name
    strategy: Literal["random", "shared", "harder", "unseen", "grouped"]
    clusters: Name | None
    targets: Limit
    questions: int = Field(ge=1)
    examples: int = Field(ge=1)
    rationales: bool
    seed: int

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.strategy == "grouped") != (self.clusters is not None):
            raise ValueError("clusters is set when strategy is grouped, and null otherwise")
        return self


class Clustering(Settings):
    size: int = Field(ge=2)
    depth: int = Field(ge=2)


class Distillation(Settings):
    teacher: Literal["explainer", "writer", "solver", "judge"]
    rows: Limit
    neighbours: int = Field(ge=0)
    model: ModelName
    training: Training
