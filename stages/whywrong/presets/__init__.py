"""Presets: overlays on `base.yaml`, from which params.yaml is written."""

from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from whywrong.support.errors import InputError

BASE = Path(__file__).with_name("base.yaml")


def names() -> list[str]:
    return sorted(path.stem for path in BASE.parent.glob("*.yaml") if path != BASE)


def render(name: str, data_folder: str) -> str:
    """The base with one overlay, comments kept."""
    if name not in names():
        raise InputError(f"there is no preset {name!r}; choose from {', '.join(names())}")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 200
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(BASE)
    overlay(params, yaml.load(BASE.with_stem(name)))
    params["data"]["folder"] = data_folder
    text = StringIO()
    yaml.dump(params, text)
    return text.getvalue()


def overlay(params: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(params.get(key), dict):
            overlay(params[key], value)
        else:
            params[key] = value
