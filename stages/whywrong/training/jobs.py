"""What one training run needs besides its model and data: where it runs, and where it writes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from whywrong.backends.settings import Runtime, Trainer


@dataclass(frozen=True)
class Job:
    """As a context, it deletes its checkpoints once the block has saved its model."""

    runtime: Runtime
    trainer: Trainer
    curves: Path
    checkpoints: Path
    code: str = ""
    """A digest of the code that trains. A checkpoint of other code is never resumed."""
    written: list[Path] = field(default_factory=list)
    """Its own checkpoints. Those beside them may be another experiment's."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, fault: object, *_: object) -> None:
        if fault is None:
            self.curves.mkdir(parents=True, exist_ok=True)  # Not every model has a curve.
            for path in self.written:
                path.unlink(missing_ok=True)
