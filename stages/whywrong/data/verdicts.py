"""Labels that people have confirmed. Each belongs to a wrong answer's text, wherever it is."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import PurePath

import pandas as pd

from whywrong.data.readable import readable
from whywrong.data.reading.tables import shown
from whywrong.data.schema import Row, ids_by_label, label_id, name_key, names_by_id
from whywrong.data.text import NO_ALT_TEXT
from whywrong.data.wording import unspaced

NONE = "none"
"""The label of a wrong answer that no misconception explains."""
NO_MISCONCEPTION = "No misconception"
NEW = "new:"
"""Before a name, it adds that misconception to the bank."""
_ADDED = "new-"
_MOST_REPORTED = 20

Origin = tuple[str, str]
"""The name of a verdict's file, which outlasts a move to another folder, and its label."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    key: str
    """From `answer_key`."""
    row: Row
    """The wrong answer. Its label is a misconception's id, or NONE."""
    source: str
    number: int
    """Its file and its row there."""
    replaces: frozenset[Origin] = frozenset()
    """The verdicts from other files that the reviewer saw, and overruled."""

    @property
    def label(self) -> str:
        return self.row["label"]

    @property
    def origin(self) -> Origin:
        return PurePath(self.source).name, self.label

    @property
    def place(self) -> str:
        return f"{self.source}, row {self.number}"


def answer_key(row: Row) -> str:
    """The same however a wrong answer is spaced or marked up, and as the review sheet shows it.

    Pictures may differ where their text does not. Only then does the row's id count too.
    """
    parts = [_identity(row[name]) for name in ("question", "correct", "wrong")]
    if parts[1] == parts[2] or any(NO_ALT_TEXT in part for part in parts):
        parts += [row["question_id"], row["option"]]
    return _digest(*parts)


def question_key(row: Row) -> str:
    return _digest(_identity(row["question"]), _identity(row["correct"]))


def added(name: str) -> Row:
    """A new misconception. Its id comes from its name, so every file and command agrees on it."""
    name = " ".join(name.split())
    return {"id": _ADDED + _digest(name_key(name))[:8], "name": name, "explanation": ""}


def is_added(label: str) -> bool:
    return bool(re.fullmatch(_ADDED + "[0-9a-f]{8}", label))


def verdict_texts(bank: pd.DataFrame) -> Mapping[str, str]:
    """By id, what reads back as that misconception with no other file: usually its name."""
    id_of = ids_by_label(bank)

    def text(key: str, name: str) -> str:
        if is_added(key):
            return f"{NEW} {name}"
        return name if label_id(name, id_of) == key and name.casefold() != NONE else key

    return {key: text(key, name) for key, name in names_by_id(bank).items()} | {NONE: NONE}


def by_answer(verdicts: Iterable[Verdict]) -> dict[str, list[Verdict]]:
    found = defaultdict(list)
    for verdict in verdicts:
        found[verdict.key].append(verdict)
    return dict(found)


def settled(verdicts: Sequence[Verdict], names: Mapping[str, str]) -> Verdict | None:
    """What one wrong answer's verdicts come to. None if they disagree, or if there are none."""
    overruled = {origin for verdict in verdicts for origin in verdict.replaces}
    standing = [verdict for verdict in verdicts if verdict.origin not in overruled]
    return standing[0] if len({names[each.label] for each in standing}) == 1 else None


def disagreement(verdicts: Sequence[Verdict], names: Mapping[str, str]) -> str:
    return "; ".join(f"{each.place} says {names[each.label]!r}" for each in verdicts)


def confirmed(verdicts: Iterable[Verdict], names: Mapping[str, str]) -> dict[str, Verdict]:
    """By key. Verdicts that conflict are reported, and none of them counts."""
    groups = by_answer(verdicts)
    found = {key: verdict for key, own in groups.items() if (verdict := settled(own, names))}
    conflicts = [disagreement(own, names) for key, own in groups.items() if key not in found]
    report("these verdicts conflict, so none of them counts", conflicts)
    return found


def report_strays(verdicts: Iterable[Verdict], rows: Sequence[Row]) -> None:
    """Verdicts that seem meant for these rows but match none, as when Excel made 045 into 45."""

    def slot(row: Row) -> tuple[str, ...]:
        return row["question_id"], row["option"], _identity(row["question"])

    keys, by_slot = set(map(answer_key, rows)), {slot(row): row for row in rows}
    lines = [
        f"{each.place} has {_answers(each.row)}, where the question has {_answers(row)}"
        for each in verdicts
        if each.key not in keys and (row := by_slot.get(slot(each.row)))
    ]
    report(
        "these verdicts are not applied, because their answers differ from the question's", lines
    )


def _answers(row: Row) -> str:
    return " and ".join(repr(readable(row[name])[:40]) for name in ("correct", "wrong"))


def report(heading: str, lines: Sequence[str]) -> None:
    if lines:
        more = [f"and {len(lines) - _MOST_REPORTED:,} more"] * (len(lines) > _MOST_REPORTED)
        log.warning("\n  ".join([f"{heading}:", *lines[:_MOST_REPORTED], *more]))


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:24]


@lru_cache(maxsize=1 << 17)
def _identity(text: str) -> str:
    """Text is written and read until it stops changing, since a sheet has had one such round."""
    text = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", " ", text)
    for _ in range(5):
        text, before = shown(readable(text)), text
        if text == before:
            break
    text = unspaced(text).lstrip("'")
    # Case tells the sides a and A apart, but it does not change a word.
    return re.sub(r"[^\W\d_]{3,}", lambda word: word[0].casefold(), text)
