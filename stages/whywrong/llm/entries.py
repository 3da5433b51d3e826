"""The text of a request about many items, and the entries of its reply."""

import json
import re
from contextlib import suppress
from typing import Any

from whywrong.data.text import with_alt_text

_FRAME = re.compile(r"<(?=\s*/?\s*question)", re.IGNORECASE)
_JSON = json.JSONDecoder(strict=False)
_OBJECT = re.compile(r'\{\s*"')
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')  # LaTeX's \sqrt is no JSON escape.


def one_line(text: str, most: int = 4000) -> str:
    """A longer text loses its middle, since a question ends with what it asks."""
    text = _FRAME.sub("‹", " ".join(with_alt_text(text).split()))
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def entries(text: str) -> dict[str, list[Any]]:
    """Each whole entry by its key, whatever stands around it and wherever the reply was cut off."""
    text = _ESCAPE.sub(lambda found: found[0] if found[1] else r"\\", text)
    found: dict[str, list[Any]] = {}
    end = 0
    for start in (opening.start() for opening in _OBJECT.finditer(text)):
        if start >= end:
            with suppress(ValueError, RecursionError):
                value, after = _JSON.raw_decode(text, start)
                if listed := _listed(value):
                    end = after
                for key, entry in listed:
                    found.setdefault(key, []).append(entry)
    return found


def _listed(value: Any) -> list[tuple[str, Any]]:
    match value:
        case {"key": key}:
            return [(str(key), value)]
        case {"answers": dict(answers)}:
            return list(answers.items())
    return []
