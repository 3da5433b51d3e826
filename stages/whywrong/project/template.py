"""The files that make a project: the installed version's code and graph."""

import io
import zipfile
from pathlib import Path

from whywrong.errors import InputError

Files = dict[str, bytes]
"""Contents, by their paths from the project's top folder."""

SNAPSHOT = ".whywrong/template.zip"
"""The files as a project last received them, by which an upgrade tells the user's edits."""
PARTS = ("stages", "dvc.yaml", "ablations.yaml", ".gitignore", ".dvcignore")
_MODEL_KINDS = ("clusters", "quantized", "reasoners", "rerankers", "retrievers", "teachers")
_OPTIONAL = ("data/scores", *(f"models/{kind}" for kind in _MODEL_KINDS))
"""Stages depend on these folders, so they must exist even when params fill none."""


def folder() -> Path:
    """A wheel carries the template inside the package. In a checkout it is the checkout."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def installed() -> Files:
    """With the snapshot of them."""
    source = folder()
    paths = (path for part in PARTS for path in [source / part, *(source / part).rglob("*")])
    files = {
        path.relative_to(source).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.relative_to(source).parts
    }
    files |= {f"{name}/.gitkeep": b"" for name in _OPTIONAL}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as snapshot:
        for name in sorted(files):  # With no dates, so that equal files give equal bytes.
            snapshot.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED)
    return files | {SNAPSHOT: archive.getvalue()}


def received(project: Path) -> Files:
    """What `installed` gave when this project was made or last upgraded."""
    try:
        with zipfile.ZipFile(project / SNAPSHOT) as snapshot:
            files = {name: snapshot.read(name) for name in snapshot.namelist()}
    except zipfile.BadZipFile:
        raise InputError(f"{SNAPSHOT} is damaged; restore it from git") from None
    return files | {SNAPSHOT: (project / SNAPSHOT).read_bytes()}


def require_project() -> None:
    if not (Path("params.yaml").is_file() and Path("stages/whywrong").is_dir()):
        raise InputError("this is not the top folder of a whywrong project; see `whywrong init`")
