"""Outputs that appear whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """Yield a scratch path. What is made there replaces `path` if the block ends well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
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


def digest(path: Path | str) -> str:
    """Of a source file. Git may check it out with either line ending."""
    return sha256(Path(path).read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def write_parquet(path: Path | str, table: "pd.DataFrame") -> None:
    """Equal tables give equal bytes, so DVC skips the stages below one that changed nothing."""
    with atomic(path) as draft:
        table.to_parquet(draft, index=False)
