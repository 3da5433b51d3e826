"""How an embedding model was meant to be used, by its sentence-transformers configuration."""

from pathlib import Path
from typing import Any, Literal, TypedDict

from whywrong.backends.weights import locate, split_revision
from whywrong.errors import InputError
from whywrong.files import read_json

Pooling = Literal["mean", "first", "last", "max"]

_POOLINGS: dict[str, Pooling] = {"mean": "mean", "cls": "first", "lasttoken": "last", "max": "max"}
_FLAGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
"""Older files have a flag for each mode, and some flags are not named as their modes are."""
_MODULES = ("Transformer", "Pooling", "Normalize")
_PROMPTS = {"query_prefix": ["query"], "label_prefix": ["document", "passage", "corpus"]}


class Conventions(TypedDict, total=False):
    pooling: Pooling
    normalize: bool
    query_prefix: str
    label_prefix: str


def conventions(name: str) -> Conventions:
    """Only what the model states. One that cannot be run as its authors meant is refused."""
    listed = _read(name, "modules.json") or []
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in listed}
    if unknown := [kind for kind in modules if kind not in _MODULES]:
        raise InputError(
            f"{name} has a {unknown[0]} module, which whywrong cannot run; choose another model"
        )
    if "Pooling" not in modules:
        return {}
    config = _read(name, "config_sentence_transformers.json") or {}
    stated: Any = {
        "pooling": _pooling(name, _read(name, f"{modules['Pooling']}/config.json") or {}),
        "normalize": "Normalize" in modules or config.get("similarity_fn_name") != "dot",
    }
    prompts = config.get("prompts") or {}
    for key, names in _PROMPTS.items():
        if found := next(
            filter(None, map(prompts.get, [*names, config.get("default_prompt_name")])), None
        ):
            stated[key] = found
    return stated


def _pooling(name: str, config: dict[str, Any]) -> Pooling:
    flags = [
        key.removeprefix("pooling_mode_")
        for key, on in config.items()
        if on is True and key.startswith("pooling_mode_")
    ]
    modes = config.get("pooling_mode") or [_FLAGS.get(flag, flag) for flag in flags] or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode == "mean" and not config.get("include_prompt", True):
        mode = "a mean that leaves out the prompt"
    if mode not in _POOLINGS:
        raise InputError(f"{name} pools by {mode}, which whywrong cannot do; choose another model")
    return _POOLINGS[mode]


def _read(name: str, file: str) -> Any:
    """None if the model has no such file. Offline, a file that was never fetched counts as none."""
    from transformers.utils import cached_file

    source, revision = split_revision(locate(name).base)
    if Path(source).is_dir():
        return read_json(Path(source, file)) if Path(source, file).is_file() else None
    try:
        found = cached_file(
            source, file, revision=revision, _raise_exceptions_for_missing_entries=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name}: {str(error).splitlines()[0]}") from None
    return read_json(found) if found else None
