"""Create a project from the installed package, and switch its preset."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from whywrong.errors import InputError
from whywrong.files import write_text
from whywrong.project import presets
from whywrong.settings import read_params

_PACKAGE = Path(__file__).parents[1]
_SAMPLE, _RAW = "data/sample", "data/raw"
_OPTIONAL_PARTS = ("clusters", "quantized", "reasoners", "rerankers", "retrievers", "teachers")
"""Stages depend on these folders of models/, so they must exist even when params fill none."""


def create(folder: Path, data: Path | None, preset: str) -> None:
    """The project is built apart and moved in when whole. No existing file is touched."""
    params = presets.render(preset, _RAW if data else _SAMPLE)
    tables = _tables(data) if data else []
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".partial-", dir=folder if folder.is_dir() else folder.parent
    ) as scratch:
        draft = Path(scratch)
        _copy_template(draft, with_sample=not data)
        write_text(draft / "params.yaml", params)
        claimed = [
            ".git",
            ".dvc",
            "dvc.lock",
            "metrics",
            *(path.name for path in draft.iterdir()),
            "data",
        ]
        if taken := sorted({name for name in claimed if os.path.lexists(folder / name)}):
            raise InputError(
                f"{folder} already has {', '.join(taken)}; choose a new or empty folder"
            )
        for source, name in tables:
            (draft / _RAW / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / _RAW / name)
        _commit(draft, track_raw=bool(data))
        folder.mkdir(exist_ok=True)
        for path in draft.iterdir():
            path.rename(folder / path.name)


def switch_preset(name: str) -> Path | None:
    """Rewrite params.yaml for the same data. Returns where its edits were saved, if it had any."""
    path = Path("params.yaml")
    if not (path.is_file() and Path("stages/whywrong").is_dir()):
        raise InputError("this is not the top folder of a whywrong project; see `whywrong init`")
    old = path.read_text(encoding="utf-8")
    data_folder = read_params("data.folder", str)
    base = Path(
        "stages/whywrong/project/presets/base.yaml"
    )  # The project's own, which its stages read.
    new = presets.render(name, data_folder, base)
    backup = None
    if old not in (presets.render(other, data_folder, base) for other in presets.names(base)):
        numbered = (Path(f"params.previous{number}.yaml") for number in range(1, sys.maxsize))
        backup = next(candidate for candidate in numbered if not candidate.exists())
        write_text(backup, old)
    write_text(path, new)
    return backup


def _tables(data: Path) -> list[tuple[Path, Path]]:
    """The files that the pipeline reads, and nothing else that lies in the folder."""
    from whywrong.data.reading.folder import (
        REQUIRED,
        TABLES,
        required_table,
    )  # These import pandas.
    from whywrong.data.reading.grids import find_table

    found = (
        required_table(data, stem) if stem in REQUIRED else find_table(data, stem)
        for stem in TABLES
    )
    return [(path, path.relative_to(data)) for path in found if path]


def _copy_template(draft: Path, with_sample: bool) -> None:
    # A wheel carries the template inside the package; in a checkout it is the checkout.
    template = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
    shutil.copytree(
        template / "stages", draft / "stages", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("dvc.yaml", "ablations.yaml", ".gitignore", ".dvcignore"):
        shutil.copyfile(template / name, draft / name)
    if with_sample:
        shutil.copytree(template / _SAMPLE, draft / _SAMPLE)
    for part in _OPTIONAL_PARTS:
        write_text(draft / "models" / part / ".gitkeep", "")


def _commit(draft: Path, track_raw: bool) -> None:
    dvc = (sys.executable, "-m", "dvc")
    _call(draft, "git", "init", "--initial-branch=main")
    for key, stand_in in {
        "user.name": "whywrong",
        "user.email": "whywrong@example.invalid",
    }.items():
        # Neither a commit nor `dvc exp run` works without an identity.
        if subprocess.run(["git", "config", key], cwd=draft, capture_output=True).returncode:
            _call(draft, "git", "config", key, stand_in)
            print(f"git has no {key}, so this project uses {stand_in}", file=sys.stderr)
    _call(draft, *dvc, "init")
    _call(draft, *dvc, "config", "core.analytics", "false")
    if track_raw:
        _call(draft, *dvc, "add", _RAW)
    _call(draft, "git", "add", "--all")
    _call(draft, "git", "commit", "--message", "Create a whywrong project")


def _call(folder: Path, *command: str) -> None:
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
