"""The CSV file in which the page keeps its verdicts, one wrong answer to a row."""

import csv
import errno
import html
import io
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from whywrong.data.formulas import escaped
from whywrong.data.reading.columns import ColumnChoices, spelling
from whywrong.data.reading.labels import ONE_TO_A_ROW, LabelReader, labelled_records
from whywrong.data.reading.limits import MAX_CELL_CHARACTERS
from whywrong.data.reading.tables import header_of, read_table, shown
from whywrong.data.schema import Row
from whywrong.data.verdicts import NONE, Origin, Verdict, by_answer
from whywrong.errors import InputError
from whywrong.files import atomic
from whywrong.folders import cache_folder

_FIELDS = {
    "QuestionId": "question_id",
    "Option": "option",
    "SubjectName": "subject",
    "ConstructName": "construct",
    "QuestionText": "question",
    "CorrectAnswerText": "correct",
    "WrongAnswerText": "wrong",
}
_COLUMNS = [*_FIELDS, "MisconceptionId", "MisconceptionName", "Replaces"]


class Change(NamedTuple):
    row: Row
    """The wrong answer. With no label, its verdict is taken back."""
    replaces: frozenset[Origin]


class _Line(NamedTuple):
    cells: list[str]
    verdict: Verdict | None


def prepare(path: Path) -> None:
    """Create the file, or check that the one there can be extended with nothing lost."""
    if path.suffix.lower() != ".csv":
        raise _unfit(path, "is not a .csv file")
    with _lock(path):
        _create_or_check(path)
    os.close(os.open(path, os.O_WRONLY))


class LabelFile:
    """A new verdict is appended, so its cost does not grow with the file. Others rewrite it whole.

    Each write holds a lock and first reads what has changed, so several servers may share the file,
    and a person may edit it meanwhile. Their own columns and rows stay as they are.
    """

    def __init__(self, path: Path, reader: LabelReader) -> None:
        self.path = path
        self.verdicts: dict[str, list[Verdict]] = {}
        """By `answer_key`."""
        self._reader, self._lock = reader, _lock(path)
        self._state: object = None
        self._appendable = False
        """Whether the file is byte for byte as this class would write it."""

    @contextmanager
    def locked(self) -> Iterator[set[str]]:
        """Yields the keys whose verdicts have changed since the file was last read or written."""
        with self._lock:
            yield self._read() if self._state != self._stat() else set()

    def save(self, changes: Mapping[str, Change]) -> set[str]:
        """Within `locked`. All the changes are on disk when it returns, and none if it raises.

        Returns the keys whose verdicts are now different, if only in their row.
        """
        new = [
            self._line(key, change, [])
            for key, change in changes.items()
            if change.row["label"] and key not in self.verdicts
        ]
        # A kill can cut a long write short, so only a lone verdict is appended.
        if self._appendable and len(changes) == 1 and not changes.keys() & self.verdicts.keys():
            _append(self.path, _encoded(line.cells for line in new))
            new = _numbered(new, len(self._lines) + 2)
            self._lines += new
            self.verdicts |= by_answer(line.verdict for line in new if line.verdict)
            self._state = self._stat()
            return set(changes)
        lines = [*self._edited(changes), *new]
        _replace(self.path, self._encoded(lines))
        self._state, self._appendable = self._stat(), True
        return self._adopt(_numbered(lines, 2))

    def _edited(self, changes: Mapping[str, Change]) -> Iterator[_Line]:
        for line in self._lines:
            if not (line.verdict and (change := changes.get(line.verdict.key))):
                yield line
            elif change.row["label"]:
                yield self._line(line.verdict.key, change, line.cells)
            elif any(cell for at, cell in enumerate(line.cells) if at not in self._ours):
                yield _Line(self._line("", change, line.cells).cells, None)

    def _line(self, key: str, change: Change, earlier: list[str]) -> _Line:
        label, names = change.row["label"], self._reader.names
        texts = {} if earlier else {column: change.row[name] for column, name in _FIELDS.items()}
        texts["MisconceptionId"] = label
        texts["MisconceptionName"] = "" if label in ("", NONE) else names[label]
        overruled = (
            f"{file}: {NONE if old == NONE else names[old]}" for file, old in change.replaces
        )
        texts["Replaces"] = "\n".join(sorted(overruled))
        cells = earlier + [""] * (len(self._header) - len(earlier))
        for column, text in texts.items():
            if len(text) > MAX_CELL_CHARACTERS:
                raise InputError(
                    f"{column} is over the limit of {MAX_CELL_CHARACTERS:,} characters"
                )
            # Text that looks like markup has to come back as it is.
            cells[self._positions[column]] = escaped(
                text if shown(text) == text else html.escape(text)
            )
        return _Line(cells, Verdict(key, change.row, str(self.path), 0, change.replaces))

    def _read(self) -> set[str]:
        """A file that was moved away starts afresh."""
        _create_or_check(self.path)
        state = self._stat()
        table = read_table(self.path, ONE_TO_A_ROW)
        found = self._reader.verdicts(list(labelled_records(table, "MisconceptionId")))
        by_number = {verdict.number: verdict for verdict in found}
        lines = [_Line(record.raw, by_number.get(record.number)) for record in table.records]
        missing = [column for column in _COLUMNS if not table.has(column)]
        self._header = [*table.header.raw, *missing]
        self._positions = table.match.positions | {
            column: at for at, column in enumerate(missing, len(table.header.raw))
        }
        self._ours = {self._positions[column] for column in _COLUMNS}
        self._state, self._appendable = state, self.path.read_bytes() == self._encoded(lines)
        return self._adopt(lines)

    def _adopt(self, lines: list[_Line]) -> set[str]:
        before, self._lines = self.verdicts, lines
        self.verdicts = by_answer(line.verdict for line in lines if line.verdict)
        return {
            key for key in {*before, *self.verdicts} if before.get(key) != self.verdicts.get(key)
        }

    def _encoded(self, lines: list[_Line]) -> bytes:
        width = len(self._header)
        padded = ((line.cells + [""] * width)[:width] for line in lines)
        return _encoded([self._header, *padded], first=True)

    def _stat(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        about = self.path.stat()
        return about.st_ino, about.st_size, about.st_mtime_ns


def _numbered(lines: list[_Line], start: int) -> list[_Line]:
    return [
        line._replace(verdict=replace(line.verdict, number=number))
        if line.verdict and line.verdict.number != number
        else line
        for number, line in enumerate(lines, start)
    ]


def _create_or_check(path: Path) -> None:
    if not (path.exists() and path.stat().st_size):
        _replace(path, _encoded([_COLUMNS], first=True))
    table = header_of(path, ONE_TO_A_ROW, ColumnChoices())
    if missing := [column for column in ONE_TO_A_ROW.required if not table.has(column)]:
        raise _unfit(path, f"has no column {missing[0]}")
    if "verdict" in map(spelling, table.header.raw):
        raise _unfit(path, "is a review sheet")
    if table.header.number != 1:
        raise _unfit(path, "has rows above its header")


def _unfit(path: Path, cause: str) -> InputError:
    return InputError(
        f"the page writes its verdicts to the first --labels file, but {path} {cause}. "
        "Name a new .csv file first, and give this one as a further --labels"
    )


def _lock(path: Path) -> FileLock:
    """Not beside the file, whose folder DVC may track."""
    name = sha256(os.fsencode(path.resolve())).hexdigest()
    return FileLock(cache_folder() / "locks" / name)


def _encoded(rows: Iterable[Sequence[str]], first: bool = False) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig" if first else "utf-8")  # The mark is for Excel.


def _append(path: Path, content: bytes) -> None:
    with path.open("ab", buffering=0) as file:
        end = file.tell()
        try:
            if file.write(content) != len(content):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(file.fileno())
        except OSError:
            file.truncate(end)
            raise


def _replace(path: Path, content: bytes) -> None:
    with atomic(path.resolve()) as draft:
        _append(draft, content)
        if path.exists():
            shutil.copymode(path, draft)
