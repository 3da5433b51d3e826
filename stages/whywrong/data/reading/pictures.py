"""Pictures read as their alt text, and a verdict goes by text. So alike ones need a mark."""

import re
from collections import defaultdict
from collections.abc import Sequence

from whywrong.data.reading.tables import Record
from whywrong.data.sampling import stable_hash
from whywrong.data.schema import Row
from whywrong.data.text import NO_ALT_TEXT, with_alt_text

_PICTURE = re.compile(r"\[(?=[^\[\]]*[^\W\d]{3})[^\[\]]*\]")
_ADDRESS = re.compile(r"""\bsrc\s*=\s*\\?["']?([^\s"'>]+)|\]\(([^()\s]+)\)""", re.IGNORECASE)


def tell_pictures_apart(rows: Sequence[Row], records: Sequence[Record]) -> None:
    """Mark the wrong answers that would read alike although their pictures may differ."""
    options, addresses = defaultdict(list), defaultdict(list)
    for row in rows:
        if _PICTURE.fullmatch(with_alt_text(row["wrong"])):
            options[row["question_id"], *_texts(row)].append((row, row["option"]))
    for alike in options.values():
        _mark(alike, "option")
    for row, record in zip(rows, records, strict=True):
        text = "\0".join(_texts(row))
        if "[" not in text or NO_ALT_TEXT in text:  # With no alt text, the row's id counts anyway.
            continue
        if found := _ADDRESS.findall("\n".join(record.raw)):
            addresses[text].append((row, f"{stable_hash(found):x}"[-6:]))
    for alike in addresses.values():
        _mark(alike, "pictures")


def _texts(row: Row) -> tuple[str, ...]:
    return tuple(with_alt_text(row[name]) for name in ("question", "correct", "wrong"))


def _mark(alike: list[tuple[Row, str]], kind: str) -> None:
    if len({mark for _, mark in alike}) > 1:
        for row, mark in alike:
            row["wrong"] += f" ({kind} {mark})"
