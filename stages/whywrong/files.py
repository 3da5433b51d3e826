"""Outputs that appear whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

if TYPE_CHECKING:
    import pandas as pd


_SCRATCH, _LOCK = ".partial-", "lock"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder that goes when the block ends, or after a kill when the next one is made."""
    for other in parent.glob(f"{_SCRATCH}*"):
        # Its owner takes the lock before it makes anything else there, and holds it while it lives.
        with suppress(OSError):
            if any(path.name != _LOCK for path in other.iterdir()):
                with FileLock(other / _LOCK, blocking=False):
                    shutil.rmtree(other, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(
            prefix=_SCRATCH, dir=parent, ignore_cleanup_errors=True
        ) as name,
        FileLock(Path(name, _LOCK)),
    ):
        Path(name, "work").mkdir()
        yield Path(name, "work")


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """Yield a scratch path. What is made there replaces `path` if the block ends well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as scratch:
        draft = scratch / path.name
        yield draft
        if draft.is_dir() and path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)


def write_text(path: Path | str, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path | str, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path | str) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def digest(path: Path | str) -> str:
    """Of a source file. Git may check it out with either line ending."""
    return sha256(Path(path).read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def write_parquet(path: Path | str, table: "pd.DataFrame") -> None:
    """Equal tables give equal bytes, so DVC skips the stages below one that changed nothing."""
    with atomic(path) as draft:
        table.to_parquet(draft, index=False)
