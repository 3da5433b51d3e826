"""Run a plan's experiments, each in a copy of the project, which leaves the workspace alone."""

import subprocess
import sys
import time
from io import StringIO
from pathlib import Path

import dvc.api
import pandas as pd

from whywrong.ablation.plan import BASELINE, Params, Plan, overrides
from whywrong.ablation.table import Result
from whywrong.all_params import Params as AllParams
from whywrong.support.errors import InputError
from whywrong.support.params import check_params, read_params


def run_plan(path: Path, only: list[str], all_folds: bool) -> dict[str, Result]:
    """Every experiment's params are checked before the first one starts."""
    plan, current = read_params("", Plan, path), read_params("", dict)
    if unknown := [name for name in only if name not in plan.experiments]:
        raise InputError(f"{path} has no experiment {unknown[0]}")
    wanted = {step for name in only or plan.experiments for step in plan.lineage(name)}
    names = [BASELINE, *(name for name in plan.experiments if name in wanted)]
    params = {name: plan.params(name, current) for name in names}
    for name, values in params.items():
        check_params(values, AllParams, f"{path}, {name}")
        if values["split"] != params[BASELINE]["split"]:
            raise InputError(f"{path}: {name} changes the split, so its rows cannot be paired")
    split = params[BASELINE]["split"]
    folds = range(split["folds"]) if all_folds else [split["fold"]]

    results = {}
    for name in names:
        start = time.monotonic()
        ranks = [_run(name, fold, current, params[name]) for fold in folds]
        against = "" if name == BASELINE else plan.experiments[name].against
        results[name] = Result(pd.concat(ranks), time.monotonic() - start, against)
    return results


def _run(name: str, fold: int, current: Params, params: Params) -> pd.DataFrame:
    label = f"ablate-{name}-fold{fold}"
    print(f"\n== {label} ==", file=sys.stderr)
    changes = overrides(current, params | {"split": params["split"] | {"fold": fold}})
    command = [sys.executable, "-m", "dvc", "exp"]
    # Not --force, which would also rerun every stage.
    subprocess.run([*command, "remove", label], capture_output=True)
    options = [f"--set-param={change}" for change in changes]
    command += ["run", "--temp", "--name", label, *options, "evaluate"]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise InputError(f"{label} failed, as shown above. Finished stages stay in DVC's cache")
    text = dvc.api.read("metrics/ranks.csv", rev=label)
    return pd.read_csv(StringIO(text)).assign(fold=fold)
