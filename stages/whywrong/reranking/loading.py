"""A trained reranker's folder, whatever its kind: a record, and the kind's own files."""

from pathlib import Path

from whywrong.backends.settings import Inference, Runtime
from whywrong.files import read_json, write_json
from whywrong.reranking.interface import Record, Reranker
from whywrong.reranking.kinds import reranker_class

RECORD = "reranker.json"


def write_record(folder: Path, kind: str, record: Record) -> None:
    write_json(folder / RECORD, {"kind": kind} | record)


def read_record(folder: Path) -> Record:
    return read_json(folder / RECORD)


def load_reranker(
    folder: Path, runtime: Runtime, inference: Inference | None = None, record: Record | None = None
) -> Reranker:
    """A model folder keeps the record apart from the files, and so gives it."""
    record = dict(record or read_record(folder))
    return reranker_class(record.pop("kind")).load(folder, record, runtime, inference)
