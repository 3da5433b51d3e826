"""The base of every group of params, and errors that name a bad key.

Each default is written once, on its field. The field's docstring becomes its comment in
params.yaml.
"""

from enum import Enum, auto
from pathlib import Path
from string import Template
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from whywrong.errors import InputError

T = TypeVar("T")

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
"""The key of a named entry. It becomes a stage name, a path and a command-line argument."""


class Mark(Enum):
    """Goes into a field's `Annotated`."""

    OPERATIONAL = auto()
    """It changes how work is done and not what results, so changing it reruns nothing."""
    SEPARATE = auto()
    """It applies after the costly work that the fields beside it decide, which it does not redo."""
    UNLISTED = auto()
    """A preset does not write it out. It can be set like any other."""


class Settings(BaseModel):
    """A group of params. Unknown keys and values of another type are errors."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _over_defaults(cls, given: Any) -> Any:
        """A nested group that is given in part takes the rest from its own field's default."""
        if not isinstance(given, dict | None):
            return given
        merged = dict(given or {})
        for key, value in merged.items():
            default = getattr(cls.model_fields.get(key), "default", None)
            if isinstance(default, Settings) and isinstance(value, dict | None):
                merged[key] = default.model_dump(exclude_unset=True) | (value or {})
        return merged

    def marked(self, *marks: Mark) -> set[str]:
        fields = type(self).model_fields.items()
        return {key for key, field in fields if any(mark in field.metadata for mark in marks)}

    def inherited(self) -> set[str]:
        """The keys whose values come from another group, which a preset does not write out."""
        return set()

    def decisive(self) -> dict[str, Any]:
        """The values that decide this group's own costly work, such as training its model."""
        return {
            key: _results_depend_on(value)
            for key, value in self
            if key not in self.marked(Mark.OPERATIONAL, Mark.SEPARATE)
        }


def decisive(value: Any) -> Any:
    """As `Settings.decisive`, for any part of the params."""
    return value.decisive() if isinstance(value, Settings) else _results_depend_on(value)


def _results_depend_on(value: Any) -> Any:
    if isinstance(value, Settings):
        value = {key: item for key, item in value if key not in value.marked(Mark.OPERATIONAL)}
    if isinstance(value, dict):
        return {key: _results_depend_on(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_results_depend_on, value)]
    return value


def placeholders(*names: str) -> AfterValidator:
    """For a text in which $name stands for a value, as `string.Template` reads it."""

    def check(text: str) -> str:
        template = Template(text)
        if not template.is_valid() or {*template.get_identifiers()} - {*names}:
            raise ValueError(f"may hold only ${', $'.join(names)}, and $$ for a dollar sign")
        return text

    return AfterValidator(check)


def read_yaml(path: Path) -> Any:
    from ruamel.yaml import YAML, YAMLError  # Tagging never needs it.

    try:
        return YAML(typ="safe").load(path.read_bytes())
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None


def validated(value: object, kind: type[T], source: str) -> T:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        faults = (f"{source}: {_describe(fault)}" for fault in error.errors())
        raise InputError("\n".join(faults)) from None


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


def _describe(fault: Any) -> str:
    # pydantic adds "[key]" and the tags of unions, which we write <like this>, to a location.
    key = ".".join(str(part) for part in fault["loc"] if str(part)[:1] not in "<[")
    match fault["type"]:
        case "extra_forbidden":
            return f"{key} is not a known setting"
        case "missing":
            return f"{key} is missing"
        case "value_error":
            return f"{key}{': ' if key else ''}{fault['ctx']['error']}"
        case _:
            return f"{key}: {fault['msg']}, not {fault['input']!r:.80}"
