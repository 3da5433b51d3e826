"""What a stage's result depends on besides its data: its settings and its code."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from whywrong.errors import InputError
from whywrong.files import digest
from whywrong.project.params import Params
from whywrong.settings import Mark, Settings, decisive


def settings_by_key(params: Params) -> dict[str, Any]:
    """By dotted key, the decisive values of each section, entry, role and SEPARATE field."""

    def parts(key: str, value: Any, entries: bool) -> Iterator[tuple[str, Any]]:
        yield key, decisive(value)
        if entries:
            for name, entry in dict(value).items():
                yield from parts(f"{key}.{name}", entry, False)
        elif isinstance(value, Settings):
            for name in value.marked(Mark.SEPARATE):
                yield f"{key}.{name}", getattr(value, name)

    return dict(
        part
        for key, value in params
        for part in parts(key, value, isinstance(value, dict) or key == "roles")
    )


class Code:
    """The files under one folder that a script can run or load, found without running it.

    Every import statement counts, even inside a function, unless only a type checker reads it. So
    do the files beside a module that are not Python, if it names them or uses `__file__`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._trees: dict[Path, ast.Module] = {}
        self._uses: dict[tuple[Path, bool], list[tuple[Path, bool]]] = {}

    def digests(self, modules: Iterable[str]) -> dict[str, str]:
        """By path. They are the same on every version of Python and with either line ending."""
        found: set[tuple[Path, bool]] = set()
        waiting = [(path, False) for name in modules for path in self._files(name)]
        while waiting:
            if (item := waiting.pop()) not in found:
                found.add(item)
                if item not in self._uses:
                    self._uses[item] = list(self._used_by(*item))
                waiting += self._uses[item]
        return dict(sorted((path.as_posix(), digest(path)) for path, _ in found))

    def missing_imports(self, path: Path) -> list[str]:
        """The modules that this file imports from a package here, and that do not exist."""
        names = {name for name, _ in self._imports(path, typing=False)}
        return sorted(name for name in names if self._files(name) and not self._module(name))

    def _used_by(self, path: Path, typing: bool) -> Iterator[tuple[Path, bool]]:
        """Each with whether its imports for type checkers count too."""
        if path.suffix != ".py":
            return
        for name, members in self._imports(path, typing):
            submodules = [self._module(f"{name}.{member}") for member in members]
            yield from ((file, False) for file in [*self._files(name), *submodules] if file)
            module = self._module(name)
            # A package that hands out its names lazily shows their source only to type checkers.
            if module and not (members and all(submodules)) and self._is_lazy(module):
                yield module, True
        source = path.read_bytes()
        for asset in _assets(path.parent):
            if b"__file__" in source or asset.name.encode() in source:
                yield asset, False

    def _imports(self, path: Path, typing: bool) -> Iterator[tuple[str, list[str]]]:
        package = path.parent.relative_to(self.folder).parts
        nodes: list[ast.AST] = [self._tree(path)]
        while nodes:
            match node := nodes.pop():
                case ast.Import():
                    yield from ((alias.name, []) for alias in node.names)
                case ast.ImportFrom():
                    above = package[: len(package) + 1 - node.level] if node.level else ()
                    name = ".".join(filter(None, [*above, node.module]))
                    yield name, [alias.name for alias in node.names]
                case ast.If(test=ast.Name(id="TYPE_CHECKING")) if not typing:
                    nodes += node.orelse
                case ast.expr():
                    pass
                case _:
                    nodes += ast.iter_child_nodes(node)

    def _is_lazy(self, path: Path) -> bool:
        return any(getattr(node, "name", "") == "__getattr__" for node in self._tree(path).body)

    def _tree(self, path: Path) -> ast.Module:
        if path not in self._trees:
            try:
                self._trees[path] = ast.parse(path.read_bytes())
            except SyntaxError as error:
                raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
        return self._trees[path]

    def _files(self, name: str) -> list[Path]:
        """Importing a module first runs each package above it."""
        parts = name.split(".")
        modules = (self._module(".".join(parts[: depth + 1])) for depth in range(len(parts)))
        return [module for module in modules if module]

    def _module(self, name: str) -> Path | None:
        base = self.folder.joinpath(*name.split("."))
        paths = (base / "__init__.py", base.with_name(f"{base.name}.py"))
        return next((path for path in paths if path.is_file()), None)


def _assets(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "__pycache__")) or path.name.endswith((".py", "~")):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path / "__init__.py").exists():
            yield from _assets(path)
