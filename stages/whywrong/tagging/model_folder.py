"""model.json: the format version, how the parts fit together, and every file's checksum."""

from hashlib import file_digest
from pathlib import Path
from typing import Any

from whywrong.backends.settings import Runtime
from whywrong.errors import InputError
from whywrong.files import read_json
from whywrong.fusion.calibration import Calibration
from whywrong.reranking.steps import FittedStep
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.settings import Name, Settings

FORMAT = 2
MANIFEST = "model.json"


class FittedLexical(Settings):
    weight: float
    settings: LexicalSettings


class Recipe(Settings):
    runtime: Runtime
    depth: int
    subject_model: str
    dense: dict[Name, float]
    lexical: dict[Name, FittedLexical]
    steps: list[FittedStep]
    calibration: Calibration | None

    @property
    def weights(self) -> dict[str, float]:
        return self.dense | {name: entry.weight for name, entry in self.lexical.items()}


class Manifest(Settings):
    format: int
    recipe: Recipe
    files: dict[str, str]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def read_recipe(folder: Path) -> Recipe:
    """Check that the folder is whole and of a format that we know."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a whywrong model: it has no {MANIFEST}")
    try:
        content = read_json(folder / MANIFEST)
        version = int(content["format"])
        content = _from_format_1(content) if version == 1 else content
        manifest = Manifest.model_validate(content) if version <= FORMAT else None
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    if manifest is None:
        raise InputError(f"{folder} has the newer format {version}; upgrade whywrong to open it")
    for name, expected in manifest.files.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise _damaged(folder, f"{name} has changed since it was written")
    return manifest.recipe


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """It had no calibration, and its steps scored their whole windows."""
    steps = [step | {"pick": None, "orders": 2} for step in content["recipe"]["steps"]]
    return content | {"recipe": content["recipe"] | {"steps": steps, "calibration": None}}


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"the model in {folder} is damaged: {cause}. Pull or copy it again")
