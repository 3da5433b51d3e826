"""Params as the text of params.yaml, each key with its field's docstring as a comment."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from whywrong.project.params import Params
from whywrong.settings import Mark, Settings

_TOP = """\
# This project's settings. Edit them and run `dvc repro`, or try `dvc exp run -S key=value`.
# A key that you leave out takes its default. `whywrong preset NAME` rewrites this file.
# A model is a Hugging Face id, id@revision, or a folder.
"""
_HEADINGS = {
    "llm": "The teacher: text that language models write",
    "retrievers": "Retrieval: search the whole bank",
    "teachers": "Reranking: reorder the top",
    "calibration": "Results",
}
"""Each stands above the section that it is listed under."""
_LEADING = ("kind", "same_as", "engine", "model", "after")
_PLAIN = re.compile(r"(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][\w./@-]*", re.IGNORECASE)


def commented_yaml(params: Params) -> str:
    paragraphs = [_TOP]
    for key, value in params:
        if key in _HEADINGS:
            paragraphs.append(f"# ---- {_HEADINGS[key]} ----\n")
        # Not on the key's own line: DVC writes invalid YAML when it empties such a section.
        comment = Params.model_fields[key].description
        lines = [f"# {comment}"] if comment else []
        paragraphs.append("\n".join([*lines, *_lines(key, value, None, set())]) + "\n")
    return "\n".join(paragraphs)


def _lines(key: str, value: Any, comment: str | None, said: set[str]) -> Iterator[str]:
    """A comment is given once in a section, though each of its entries has the key."""
    note = f"  # {comment}" if comment and comment not in said else ""
    said.add(comment or "")
    if isinstance(value, Settings):
        fields, unlisted = type(value).model_fields, value.marked(Mark.UNLISTED)
        inner = [
            (name, item, fields[name].description)
            for name, item in value
            if name not in value.inherited()
            and (name not in unlisted or item != fields[name].default)
        ]
        inner.sort(key=lambda item: item[0] not in _LEADING)
    elif isinstance(value, dict) and value:
        inner = [(name, item, None) for name, item in value.items()]
    else:
        yield f"{_literal(key)}: {_literal(value)}{note}"
        return
    if note and isinstance(value, dict):
        yield note.lstrip()
        note = ""
    yield f"{key}:{note}"
    for item in inner:
        yield from (f"  {line}" for line in _lines(*item, said))


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):  # Some readers of YAML take 5e-05 for text.
        return f"{Decimal(repr(value)).normalize():f}"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
