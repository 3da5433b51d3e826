"""Moodle's GIFT format: `::title:: question {=right ~wrong ~wrong}`, with blank lines between."""

import re
from collections.abc import Iterator
from pathlib import Path

from whywrong.data.reading.quizzes import Item, earning, item_grid
from whywrong.errors import InputError

_SPECIAL = "\\~=#{}:n"
_HIDE = {character: chr(0xF0000 + at) for at, character in enumerate(_SPECIAL)}
"""While an item is split up, each escaped character is one from a private-use plane."""
_SHOW = {
    ord(hidden): "\n" if character == "n" else character for character, hidden in _HIDE.items()
}
_FORMAT = re.compile(r"^\s*\[(?:html|moodle|plain|markdown)\]")


def looks_like_gift(text: str) -> bool:
    """Moodle exports it as a .txt file."""
    return bool(
        re.search(
            r"^\s*(::|\$CATEGORY:)|(?<!\\)\{\s*(=[^{}]*~|~[^{}]*[=%])", text[:20_000], re.MULTILINE
        )
    )


def grid(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    return item_grid(path, _items(path, text))


def _items(path: Path, text: str) -> Iterator[Item | None]:
    category, count = "", 0
    # \n is a line break, but not in LaTeX's \neq or \not.
    hidden = re.sub(
        r"\\([\\~=#{}:]|n(?!(?:eq?|ot|otin|u|abla)\b))", lambda escape: _HIDE[escape[1]], text
    )
    for block in re.split(r"\n[ \t]*\n", hidden):
        key, lines = re.search(r"^//.*\[id:([^\]]+)\]", block, re.MULTILINE), []
        for line in block.split("\n"):
            if line.strip().startswith("$CATEGORY:"):
                category = _shown(line.partition(":")[2])
            elif not line.strip().startswith("//"):
                lines.append(line)
        if body := "\n".join(lines).strip():
            count += 1
            if body.count("{") != body.count("}") or body.count("{") > 1:
                cause = r"a brace is stray or never closed; write a brace of the text's own as \{"
                raise InputError(f"{path}, row {count}: {cause}")
            item = _item(body)
            yield item and item._replace(id=_shown(key[1]) if key else "", category=category)


def _item(body: str) -> Item | None:
    title, _, rest = body[2:].partition("::") if body.startswith("::") else ("", "", body)
    before, _, rest = rest.partition("{")
    answers, _, after = rest.partition("}")
    answers = answers.partition("####")[0]
    if "~" not in answers or answers.lstrip().startswith("#"):
        return None
    options, marks = [], []
    # Where each option has a line to itself, an unescaped = inside one is part of its text.
    lined = re.search(r"^\s*=", answers, re.MULTILINE) and not re.search(r"\S[ \t]*~", answers)
    _, *parts = re.split(r"(?m)^\s*([=~])" if lined else r"([=~])", answers)
    for mark, option in zip(parts[::2], parts[1::2], strict=True):
        weight = re.match(r"\s*%(-?\d+(?:\.\d+)?)%", option)
        marks.append(float(weight[1]) if weight else 100.0 * (mark == "="))
        options.append(_shown(option[weight.end() if weight else 0 :].partition("#")[0]))
    question = f"{before}_____{after}" if after.strip() else before
    right = earning(marks, several=max(marks, default=0) < 100)
    return Item(_shown(question), options, right, title=_shown(title))


def _shown(text: str) -> str:
    return _FORMAT.sub("", text).translate(_SHOW).strip()
