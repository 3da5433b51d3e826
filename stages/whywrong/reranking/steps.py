"""The cascade: named steps, each reordering a window of the ranking before it."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from whywrong.settings import Name, Settings, chain

START = "ensemble"
"""The name of the ranking that the first step receives."""

FINAL = "calibrated"
"""That of the last step's ranking, once adjusted and calibrated."""

MAX_LIST = 26  # One letter per option.


class Pick(Settings):
    """The part of a window that a step scores."""

    top: int = Field(ge=1)
    margin: float = Field(ge=0)
    unseen: int = Field(ge=0)


class Scoring(Settings):
    first: int = Field(ge=1)
    last: int = Field(ge=2)
    pick: Pick | None
    models: list[Name] = Field(min_length=1)
    tta: Literal["none", "reverse", "rotate", "shuffle"]
    orders: int = Field(ge=2)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.last <= self.first:
            raise ValueError(f"first is {self.first} and last is {self.last}, which is no window")
        return self

    @staticmethod
    def top(last: int, models: list[str]) -> "Scoring":
        return Scoring(first=1, last=last, pick=None, models=models, tta="none", orders=2)


class Step(Scoring):
    after: Name
    weight: float | Literal["fit", "replace"]

    @field_validator("weight", mode="before")
    @classmethod
    def _weight(cls, value: Any) -> Any:
        if value in ("fit", "replace") or (type(value) in (int, float) and value >= 0):
            return value
        raise ValueError(f"should be fit, replace or a number from 0 up, not {value!r}")


class FittedStep(Scoring):
    name: Name
    weight: float | Literal["replace"]


def last_ranking(steps: Mapping[str, Step]) -> str:
    return [START, *in_order(steps)][-1]


def in_order(steps: Mapping[str, Step]) -> list[str]:
    return chain("steps", {name: step.after for name, step in steps.items()}, START)
