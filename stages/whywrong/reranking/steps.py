"""Params of the cascade: named steps, each reordering a window of the ranking before it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from whywrong.reranking.asked.settings import AskedSettings
from whywrong.settings import Count, Mark, Name, Settings, chain

START = "ensemble"
"""The name of the ranking that the first step receives."""

FINAL = "calibrated"
"""That of the last step's ranking, once adjusted and calibrated."""


class Pick(Settings):
    """The part of a window that a step scores."""

    top: Count = 32
    """This many from the top of the window."""
    margin: float = Field(0, ge=0)
    """Also any whose log-probability is this close to the best one's."""
    unseen: int = Field(0, ge=0)
    """Also this many of the best that no real training row has as its label."""


class Scoring(Settings):
    first: Count = 1
    """The window of ranks that it reorders runs from first to last."""
    last: int = Field(10, ge=2)
    pick: Pick | None = None
    """{top: 32, margin: 1.2, unseen: 15} scores only that part of the window."""
    models: list[Name] = ["nearest"]
    """From rerankers, quantized or neighbours. Their log-probabilities are averaged."""
    ask: AskedSettings | None = None
    """In place of models: {} asks roles.ranker, and {whole_bank: true} shows it the whole bank."""
    tta: Literal["none", "reverse", "rotate", "shuffle"] = "none"
    """reverse, rotate or shuffle shows each list in further orders, and averages them."""
    orders: int = Field(4, ge=2)
    """For rotate and shuffle."""

    @model_validator(mode="before")
    @classmethod
    def _no_models_when_asked(cls, given: Any) -> Any:
        asks = isinstance(given, dict) and given.get("ask") is not None
        return {"models": []} | given if asks else given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if bool(self.models) == bool(self.ask):
            raise ValueError("a step has either models or ask; with ask, set models to []")
        if self.ask and self.first != 1:
            raise ValueError("a step with ask may promote any candidate, so first should be 1")
        if self.last <= self.first:
            raise ValueError(f"first is {self.first} and last is {self.last}, which is no window")
        return self


class Step(Scoring):
    after: Name
    """The ranking that this step receives."""
    weight: Annotated[float | Literal["fit", "replace"], Mark.SEPARATE] = "fit"
    """fit both this and the incoming score's on tune; a number; or replace the order."""

    @field_validator("weight", mode="before")
    @classmethod
    def _weight(cls, value: Any) -> Any:
        if value in ("fit", "replace") or (type(value) in (int, float) and value >= 0):
            return value
        raise ValueError(f"should be fit, replace or a number from 0 up, not {value!r}")


class StepWeights(Settings):
    weight: float | Literal["replace"]
    incoming_weight: float = 1
    weight_no_rationale: float | None = None
    """For a row without a rationale. None gives that row the two weights above."""
    incoming_weight_no_rationale: float = 1

    def pair(self, has_rationale: bool) -> tuple[float | Literal["replace"], float]:
        """The step's weight and the incoming score's, for one kind of row."""
        if has_rationale or self.weight_no_rationale is None:
            return self.weight, self.incoming_weight
        return self.weight_no_rationale, self.incoming_weight_no_rationale

    @property
    def is_used(self) -> bool:
        return bool(self.weight or self.weight_no_rationale)


class FittedStep(StepWeights, Scoring):
    name: Name


def in_order(steps: Mapping[str, Step]) -> list[str]:
    return chain("steps", {name: step.after for name, step in steps.items()}, START)
