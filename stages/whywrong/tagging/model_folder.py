"""model.json: the format version, how the parts fit together, and every file's checksum."""

from pathlib import Path

from whywrong.backends.settings import Runtime
from whywrong.errors import InputError
from whywrong.files import checksum, read_json
from whywrong.fusion.cascade import Cascade
from whywrong.reranking.interface import Record
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.retrieval.settings import Encoding
from whywrong.settings import Name
from whywrong.tagging.migration import from_format_2

FORMAT = 3
MANIFEST = "model.json"
LEXICAL_EXAMPLES = "examples.parquet"
"""Beside a lexical retriever that learned from them, so that it can index an edited bank."""


class Recipe(Cascade):
    """The cascade, and each part's prompts and text settings as it was trained with them.

    Every value is written out, so no default in the code decides what a saved model is shown.
    """

    runtime: Runtime
    depth: int
    subject_model: str = ""
    dense: dict[Name, Encoding] = {}
    lexical: dict[Name, LexicalSettings] = {}
    rerankers: dict[Name, Record] = {}


def read_recipe(folder: Path) -> Recipe:
    """Check that the folder is whole and of a format that we know."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a whywrong model: it has no {MANIFEST}")
    try:
        content = read_json(folder / MANIFEST)
        version = int(content["format"])
        if version > FORMAT:
            raise InputError(
                f"{folder} has the newer format {version}; upgrade whywrong to open it"
            )
        if version < 2:
            raise InputError(f"{folder} has format {version}, which is too old; train it again")
        _check_files(folder, content["files"])
        recipe = from_format_2(content["recipe"], folder) if version == 2 else content["recipe"]
        return Recipe.model_validate(recipe)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None


def _check_files(folder: Path, checksums: dict[str, str]) -> None:
    for name, expected in checksums.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise _damaged(folder, f"{name} has changed since it was written")


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"the model in {folder} is damaged: {cause}. Pull or copy it again")
