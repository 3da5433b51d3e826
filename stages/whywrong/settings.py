"""Typed access to params.yaml. Settings have no defaults in code: the file holds them all."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from whywrong.errors import InputError

T = TypeVar("T")

Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
"""The key of a named entry. It becomes a stage name, a path and a command-line argument."""


class Settings(BaseModel):
    """A section of params.yaml. Unknown keys and values of another type are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def read_params(key: str, kind: type[T], path: Path = Path("params.yaml")) -> T:
    """The value at a dotted key, checked against its type. An empty key reads the whole file."""
    try:
        value = _parse(path.read_bytes())
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    parts = key.split(".") if key else []
    for part in parts:
        if not isinstance(value, dict) or part not in value:
            raise InputError(f"{path}: {key} is missing")
        value = value[part]
    return check_params(value, kind, str(path), parts)


def check_params(value: object, kind: type[T], source: str, parents: Sequence[str] = ()) -> T:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        faults = [_describe(fault, parents) for fault in error.errors()]
        raise InputError("\n".join(f"{source}: {fault}" for fault in faults)) from None


def chain(section: str, after: dict[str, str], start: str) -> list[str]:
    """The entries of a section from first to last, given which one each comes after."""
    order = [start]
    for _ in after:
        following = [name for name in after if after[name] == order[-1]]
        if len(following) > 1:
            first, second, *_ = (f"{section}.{name}" for name in following)
            raise InputError(f"{first} and {second} both come after {order[-1]}")
        if not following:
            name = next(name for name in after if name not in order)
            raise InputError(
                f"{section}.{name}.after is {after[name]}, which does not lead back to {start}"
            )
        order += following
    return order[1:]


@lru_cache(maxsize=1)
def _parse(content: bytes) -> Any:
    """A stage reads many keys, and each parse of a preset takes some 50 ms."""
    return YAML(typ="safe").load(content)


def _describe(fault: Any, parents: Sequence[str]) -> str:
    # pydantic adds "[key]" and the tags of unions, which we write <like this>, to a location.
    key = ".".join(str(part) for part in [*parents, *fault["loc"]] if str(part)[:1] not in "<[")
    match fault["type"]:
        case "extra_forbidden":
            return f"{key} is not a known setting"
        case "missing":
            return f"{key} is missing"
        case "value_error":
            return f"{key}{': ' if key else ''}{fault['ctx']['error']}"
        case _:
            return f"{key}: {fault['msg']}, not {fault['input']!r:.80}"
