"""Create a project from the installed package, and switch its preset."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import cast

from dvc.repo import Repo
from ruamel.yaml import YAML

from whywrong.data.reading.folder import REQUIRED, TABLES, required_table, reviewed_files
from whywrong.data.reading.grids import find_table
from whywrong.errors import InputError
from whywrong.files import scratch_folder, write_text
from whywrong.project import presets, template
from whywrong.project.commands import call
from whywrong.settings import read_yaml

FIRST_COMMIT = "Create a whywrong project"
_SAMPLE, _RAW = "data/sample", "data/raw"


def create(folder: Path, data: Path | None, preset: str, columns: presets.Values) -> None:
    """The project is built apart and moved in when whole. No existing file is touched."""
    params = presets.render(preset, _RAW if data else _SAMPLE, columns)
    tables = _tables(data) if data else []
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder if folder.is_dir() else folder.parent) as draft:
        _copy_template(draft, with_sample=not data)
        write_text(draft / "params.yaml", params)
        claimed = [".git", ".dvc", "dvc.lock", "metrics", *(path.name for path in draft.iterdir())]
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
    template.require_project()
    path = Path("params.yaml")
    old = path.read_text(encoding="utf-8")
    match read_yaml(path):
        case {"data": {"folder": str(folder), **rest}}:
            columns = cast(presets.Values | None, rest.get("columns"))
            render = partial(presets.render, folder=folder, columns=columns)
        case _:
            raise InputError(f"{path}: data.folder is missing")
    new, backup = render(name), None
    if old not in map(render, presets.names()):
        numbered = (Path(f"params.previous{number}.yaml") for number in range(1, sys.maxsize))
        backup = next(candidate for candidate in numbered if not candidate.exists())
        write_text(backup, old)
    write_text(path, new)
    return backup


def _tables(data: Path) -> list[tuple[Path, Path]]:
    """The files that the pipeline reads, and nothing else that lies in the folder."""
    found = (
        required_table(data, stem) if stem in REQUIRED else find_table(data, stem)
        for stem in TABLES
    )
    return [(path, path.relative_to(data)) for path in [*found, *reviewed_files(data)] if path]


def _copy_template(draft: Path, with_sample: bool) -> None:
    for name, content in template.installed().items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
    if with_sample:
        shutil.copytree(template.folder() / _SAMPLE, draft / _SAMPLE)


def _commit(draft: Path, track_raw: bool) -> None:
    git, dvc = (
        partial(call, *command, folder=draft)
        for command in (["git"], [sys.executable, "-m", "dvc"])
    )
    git("init", "--initial-branch=main")
    for key, stand_in in {
        "user.name": "whywrong",
        "user.email": "whywrong@example.invalid",
    }.items():
        # Neither a commit nor `dvc exp run` works without an identity.
        if not git("config", "--default=", "--get", key):
            git("config", key, stand_in)
            print(f"git has no {key}, so this project uses {stand_in}", file=sys.stderr)
    dvc("init")
    dvc("config", "core.analytics", "false")
    if track_raw:
        dvc("add", _RAW)
    _write_empty_lock(draft)
    git("add", "--all")
    git("commit", "--message", FIRST_COMMIT)


def _write_empty_lock(draft: Path) -> None:
    """The first `dvc exp run` would warn once for each output that dvc.lock does not list."""
    unmade = {"hash": "md5", "md5": "0" * 32}
    with Repo(str(draft)) as repo:
        stages = {
            stage.name: {
                "cmd": stage.cmd,
                "outs": [{"path": out.def_path} | unmade for out in stage.outs if out.use_cache],
            }
            for stage in repo.index.stages
            if stage.cmd
        }
    YAML().dump({"schema": "2.0", "stages": stages}, draft / "dvc.lock")
