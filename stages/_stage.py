"""What every stage script shares: its params, the checkout's folder, and how it ends.

DVC records a stage's result against the settings and code that check_params found. So under DVC a
stage reads those settings, not params.yaml, and refuses code that has changed since. An edit in the
middle of a run then never puts a result under the wrong name.
"""

import _environment  # noqa: F401

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from whywrong import errors
from whywrong.files import digest, read_json
from whywrong.settings import read_yaml, validated

T = TypeVar("T")

CHECKED = Path("data/params.json")
CODE = Path("data/code")


def params(key: str, kind: type[T]) -> T:
    """The value at a dotted key, with its defaults filled in."""
    value = _inputs()[0]
    for part in key.split("."):
        value = value[part]
    return validated(value, kind, f"params.yaml, {key}")


def code() -> dict[str, str]:
    """The digest of each file that this stage runs."""
    return _inputs()[1]


def checkout() -> Path:
    """A queued experiment runs in a copy, which is deleted if it is killed. This folder stays."""
    return Path(os.environ.get("DVC_ROOT", "."))


def run(main: Callable[[], object]) -> None:
    errors.run(lambda: (_inputs(), main()))


@cache
def _inputs() -> tuple[dict[str, Any], dict[str, str]]:
    script = Path(sys.argv[0]).stem
    names = f"{script}@{sys.argv[-1]}", script
    recorded = [CODE / name for name in names if (CODE / name).is_file()]
    if "DVC_STAGE" not in os.environ or not (CHECKED.is_file() and recorded):
        # Not import statements, which would make every stage depend on all that these import.
        current = import_module("whywrong.project.params").read_params(Path("params.yaml"))
        files = import_module("check_params").code_by_stage(current)
        return current.model_dump(), next((files[name] for name in names if name in files), {})
    checked, files = read_json(CHECKED), read_json(recorded[0])
    for path, expected in files.items():
        if not Path(path).is_file() or digest(path) != expected:
            raise errors.InputError(f"{path} changed after check_params ran; run `dvc repro` again")
    with suppress(errors.InputError):  # It may be in the middle of an edit.
        if read_yaml(Path("params.yaml")) != checked["written"]:
            logging.getLogger("whywrong").warning(
                "params.yaml changed after check_params ran; the next `dvc repro` applies that"
            )
    return checked["params"], files
