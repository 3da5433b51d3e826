"""ablations.yaml, and the `dvc exp run` arguments that each of its experiments comes to."""

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from whywrong import presets
from whywrong.support.params import Settings

BASELINE = "baseline"
Params = dict[str, Any]


class Experiment(Settings):
    against: str
    """The experiment that this one changes, and is compared with."""
    params: Params


class Plan(Settings):
    baseline: Params
    experiments: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*$")], Experiment]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        earlier = [BASELINE]
        for name, experiment in self.experiments.items():
            if name == BASELINE or experiment.against not in earlier:
                raise ValueError(
                    f"experiments.{name} should have a new name, and be against one above"
                )
            earlier.append(name)
        return self

    def lineage(self, name: str) -> list[str]:
        return [name] if name == BASELINE else [*self.lineage(self.experiments[name].against), name]

    def params(self, name: str, current: Params, base: Path = presets.BASE) -> Params:
        params = deepcopy(current)
        for step in self.lineage(name):
            changes = self.baseline if step == BASELINE else self.experiments[step].params
            presets.overlay(params, changes, base)
        return params


def overrides(old: Params, new: Params, prefix: str = "") -> Iterator[str]:
    """The values of `-S` that turn one into the other."""
    for key in old:
        if key not in new:
            yield f"~{prefix}{key}"
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            yield from overrides(old[key], value, f"{prefix}{key}.")
        elif key not in old or old[key] != value:
            yield f"{'' if key in old else '+'}{prefix}{key}={_literal(value)}"


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, str):  # DVC's grammar has no escapes but those of quotes.
        return "'" + value.replace("'", "\\'") + "'"
    return json.dumps(value)
