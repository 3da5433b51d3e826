"""Run the experiments of ablations.yaml, each in a copy of the project, through `dvc exp run`."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from copy import deepcopy
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Self

import dvc.api
import pandas as pd
from pydantic import Field, model_validator

from whywrong.errors import InputError
from whywrong.evaluation.leaderboard import Result
from whywrong.project import presets
from whywrong.project.params import Params
from whywrong.project.presets import Values
from whywrong.settings import Settings, read_yaml, validated

BASELINE = "baseline"


class Experiment(Settings):
    against: str
    """The experiment that this one changes, and is compared with."""
    params: Values


class Plan(Settings):
    baseline: Values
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

    def params(self, name: str, current: Values) -> Values:
        params = deepcopy(current)
        for step in self.lineage(name):
            changes = self.baseline if step == BASELINE else self.experiments[step].params
            presets.overlay(params, changes)
        return params


def overrides(old: Values, new: Values, prefix: str = "") -> Iterator[str]:
    """The values of `-S` that turn one into the other."""
    for key in old:
        if key not in new:
            yield f"~{prefix}{key}"
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            if any(item is None and name not in value for name, item in old[key].items()):
                # DVC cannot remove a key whose value is null, so its whole group is replaced.
                yield from (f"~{prefix}{key}", f"+{prefix}{key}={_literal(value)}")
            else:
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


def run_plan(path: Path, only: list[str], all_folds: bool) -> dict[str, Result]:
    """Every experiment's params are checked before the first one starts."""
    plan, current = validated(read_yaml(path), Plan, str(path)), read_yaml(Path("params.yaml"))
    if unknown := [name for name in only if name not in plan.experiments]:
        raise InputError(f"{path} has no experiment {unknown[0]}")
    wanted = {step for name in only or plan.experiments for step in plan.lineage(name)}
    names = [BASELINE, *(name for name in plan.experiments if name in wanted)]
    params = {name: plan.params(name, current) for name in names}
    splits = {name: validated(params[name], Params, f"{path}, {name}").split for name in names}
    split = splits[BASELINE]
    if changed := [name for name in names if splits[name] != split]:
        raise InputError(f"{path}: {changed[0]} changes the split, so its rows cannot be paired")
    folds = range(split.folds) if all_folds else [split.fold]

    results = {}
    for name in names:
        start = time.monotonic()
        ranks = [_run(name, fold, current, params[name]) for fold in folds]
        against = "" if name == BASELINE else plan.experiments[name].against
        results[name] = Result(pd.concat(ranks), time.monotonic() - start, against)
    return results


def _run(name: str, fold: int, current: Values, params: Values) -> pd.DataFrame:
    label = f"ablate-{name}-fold{fold}"
    print(f"\n== {label} ==", file=sys.stderr)
    changes = overrides(current, params | {"split": (params.get("split") or {}) | {"fold": fold}})
    command = [sys.executable, "-m", "dvc", "exp"]
    # Not --force, which would also rerun every stage.
    subprocess.run([*command, "remove", label], capture_output=True)
    options = [f"--set-param={change}" for change in changes]
    command += ["run", "--temp", "--name", label, *options, "evaluate"]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise InputError(f"{label} failed, as shown above. Finished stages stay in DVC's cache")
    text = dvc.api.read("metrics/ranks.csv", rev=label)
    return pd.read_csv(StringIO(text)).assign(fold=fold)
