"""Presets: overlays on `base.yaml`, from which params.yaml is written.

In an overlay, `like: section.entry` starts an entry as a copy of another, and `drop: [names]`
removes entries.
"""

from copy import deepcopy
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from whywrong.errors import InputError

BASE = Path(__file__).with_name("base.yaml")
Params = dict[str, Any]


def names(base: Path = BASE) -> list[str]:
    return sorted(path.stem for path in base.parent.glob("*.yaml") if path != base)


def render(name: str, data_folder: str, base: Path = BASE) -> str:
    """The base with one overlay, comments kept."""
    if name not in names(base):
        raise InputError(f"there is no preset {name!r}; choose from {', '.join(names(base))}")
    params = YAML(typ="safe").load(base)
    overlay(params, YAML(typ="safe").load(base.with_stem(name)), base)
    params["data"]["folder"] = data_folder
    # Paragraph by paragraph, or a heading would count as a comment on the entry above it.
    paragraphs = base.read_text(encoding="utf-8").strip().split("\n\n")
    return "\n".join(_rewrite(paragraph + "\n", params) for paragraph in paragraphs)


def overlay(params: Params, changes: Params, base: Path = BASE) -> None:
    def copy_of(path: str) -> Params:
        section, _, entry = path.partition(".")
        found = params.get(section, {}).get(entry)
        found = found or YAML(typ="safe").load(base).get(section, {}).get(entry)
        if not found:
            raise InputError(f"like names {path}, which is no entry of the params or the defaults")
        return deepcopy(found)

    def apply(target: Params, changes: Params) -> None:
        for key, value in changes.items():
            if isinstance(value, dict) and "like" in value:
                target[key] = copy_of(value["like"])
            if isinstance(value, dict):
                target[key] = target[key] if isinstance(target.get(key), dict) else {}
                apply(target[key], value)
            elif key not in ("like", "drop"):
                target[key] = deepcopy(value)
        for key in changes.get("drop", []):
            target.pop(key, None)

    apply(params, changes)


def _rewrite(paragraph: str, params: Params) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 200
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.representer.add_representer(
        list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
    )
    sections = yaml.load(paragraph)
    if sections is None:
        return paragraph
    _match(sections, {key: params[key] for key in sections})
    text = StringIO()
    yaml.dump(sections, text)
    return text.getvalue()


def _match(commented: Any, wanted: Params) -> None:
    for key in [key for key in commented if key not in wanted]:
        del commented[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(commented.get(key), dict):
            _match(commented[key], value)
            (commented[key].fa.set_block_style if value else commented[key].fa.set_flow_style)()
        elif key not in commented or commented[key] != value:
            commented[key] = value
