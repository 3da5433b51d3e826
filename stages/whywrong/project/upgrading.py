"""Bring a project's code and graph up to the installed version, keeping the user's edits.

The change from the template that the project received to the installed one becomes a commit of its
own, and git applies it with a three-way merge. Nothing outside the template takes part.
"""

import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from whywrong.errors import InputError
from whywrong.project import template
from whywrong.project.commands import call
from whywrong.project.creation import FIRST_COMMIT
from whywrong.project.dependencies import Code

_git = partial(call, "git")


@dataclass(frozen=True)
class Upgrade:
    changed: list[str]
    conflicts: list[str]
    """Files in which the user's edit and the new version overlap. Both are in the file."""
    broken_imports: dict[str, list[str]]
    """By script, the modules that it imports and that have moved."""


def upgrade(base: str | None = None) -> Upgrade:
    """The changes are left staged. `base` is a commit at which the code was still unedited."""
    template.require_project()
    if template.folder().samefile("."):
        raise InputError("this folder is the installed version itself; use `git pull` instead")
    if _git("rev-parse", "--show-prefix"):
        raise InputError("the project should be the top folder of its git repository")
    new = template.installed()
    _require_clean(new)
    parent = _commit(_received_tree(base))
    change = _commit(_tree(new), parent)
    try:
        # A module that moved and changed much should still take the user's edits with it.
        merge = ("-c", "merge.directoryRenames=false", "cherry-pick", "-Xfind-renames=30%")
        _git(*merge, "--no-commit", change)
    except InputError:
        if not _changed("--diff-filter=U"):
            raise
    finally:  # Or `git commit` would offer the message of the commit made above.
        Path(_git("rev-parse", "--git-path", "MERGE_MSG")).unlink(missing_ok=True)
    _remove_stale_bytecode()
    conflicts = _changed("--diff-filter=U")
    return Upgrade(_changed("HEAD"), conflicts, _broken_imports(skip=conflicts))


def _require_clean(new: template.Files) -> None:
    """A file that git does not track is in the way only if it is code, or would be replaced."""
    untracked = _git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
    in_the_way = [name for name in untracked if name in new or name.startswith("stages/")]
    if dirty := [*_changed("HEAD"), *_changed("--cached"), *in_the_way]:
        raise InputError(
            f"{dirty[0]} has changes that are not committed. Commit or stash all changes first, "
            "so that the upgrade can be read and undone"
        )


def _changed(*options: str) -> list[str]:
    return list(filter(None, _git("diff", "--name-only", "-z", *options, "--").split("\0")))


def _received_tree(base: str | None) -> str:
    if base is None and Path(template.SNAPSHOT).is_file():
        return _tree(template.received(Path()))
    base = (
        _git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
        if base
        else _first()
    )
    return _write_tree(_git("ls-tree", "-r", "-z", base, "--", *template.PARTS, template.SNAPSHOT))


def _first() -> str:
    """Version 0.2 kept no snapshot, but its `init` committed the template as it was."""
    roots = _git("log", "--max-parents=0", "--format=%H %at %ct %s", "HEAD").splitlines()
    for commit, written, committed, subject in (line.split(" ", 3) for line in roots):
        if subject == FIRST_COMMIT and written == committed:  # An amended one may hold edits.
            return commit
    raise InputError(
        "the commit that `whywrong init` made is not here as it was, so your edits cannot be told "
        "from the old code. Give --base COMMIT, a commit from before you edited stages/ or dvc.yaml"
    )


def _tree(files: template.Files) -> str:
    def blob(name: str) -> str:
        return _git("hash-object", "-w", "--stdin", f"--path={name}", given=files[name])

    return _write_tree("".join(f"100644 blob {blob(name)}\t{name}\0" for name in files))


def _write_tree(entries: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        index = str(Path(folder, "index"))
        _git("update-index", "-z", "--index-info", given=entries.encode(), GIT_INDEX_FILE=index)
        return _git("write-tree", GIT_INDEX_FILE=index)


def _commit(tree: str, *parents: str) -> str:
    identity = ("-c", "user.name=whywrong", "-c", "user.email=whywrong@example.invalid")
    options = [part for parent in parents for part in ("-p", parent)]
    return _git(*identity, "commit-tree", "--no-gpg-sign", tree, *options, "-m", "new version")


def _remove_stale_bytecode() -> None:
    """Python would take the folder of a package that has gone for an empty package."""
    for cache in list(Path("stages").rglob("__pycache__")):
        shutil.rmtree(cache)
        if not any(cache.parent.iterdir()):
            cache.parent.rmdir()


def _broken_imports(skip: list[str]) -> dict[str, list[str]]:
    code, found = Code(Path("stages")), {}
    for path in sorted(Path("stages").rglob("*.py")):
        try:
            if path.as_posix() not in skip and (missing := code.missing_imports(path)):
                found[path.as_posix()] = missing
        except InputError:  # It is not valid Python, which check_params reports.
            continue
    return found
