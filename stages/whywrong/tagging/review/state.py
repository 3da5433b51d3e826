"""The state of a review: which wrong answers have a verdict, and which question comes next."""

import gc
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from whywrong.data.notes import notes
from whywrong.data.rankings import Array
from whywrong.data.readable import readable
from whywrong.data.reading.questions import Questions
from whywrong.data.reading.tables import shown
from whywrong.data.schema import records
from whywrong.data.text import NO_ALT_TEXT, plain
from whywrong.data.verdicts import NEW, answer_key
from whywrong.errors import InputError
from whywrong.tagging.diagnoser import Diagnoser
from whywrong.tagging.flags import with_label_ids
from whywrong.tagging.review.label_file import Change, LabelFile
from whywrong.tagging.review.ranking import BackgroundRanking
from whywrong.tagging.serving.server import Body
from whywrong.tagging.tags import Tags
from whywrong.tagging.votes import aspects

MAX_NAME_CHARACTERS = 500
_MOST_ANSWERS = 10  # On one screen. A file of pupils' answers may have hundreds to a question.
_RECHECKS, _NEGLIGIBLE = 4, 0.02
_BLOCK = 256


class Filter(Body):
    status: Literal["open", "skipped", "reviewed", "all"] = "open"
    subject: str = ""
    text: str = Field("", max_length=200)
    order: Literal["file", "uncertain"] = "file"
    """Of the open questions. The others always come in the file's order."""
    skipped: list[int] = []


class Edit(Body):
    answer: str
    """Its `answer_key`."""
    label: str = Field(max_length=len(NEW) + 1 + MAX_NAME_CHARACTERS)
    """As in a sheet's Verdict column. Empty takes this file's verdict back."""
    was: str
    """The label that the page was showing."""


class Stale(InputError):
    """The page was showing a verdict that has changed since."""


class ReviewState:
    """Use it within `current`."""

    def __init__(self, diagnoser: Diagnoser, read: Questions, label_file: Path) -> None:
        self.diagnoser, self.labels = diagnoser, diagnoser.labels
        self.table = with_label_ids(read.rows, diagnoser.bank)
        self.rows = records(self.table)
        self.keys = list(map(answer_key, self.rows))
        self.questions = _grouped(read)
        """The positions of each one's rows."""
        self.file = LabelFile(label_file, self.labels.reader)
        self.ranking = BackgroundRanking(diagnoser, self.table, self.questions)
        self._others = {
            key: [verdict for verdict in verdicts if verdict.source != str(label_file)]
            for key, verdicts in self.labels.given.items()
        }
        self._positions = defaultdict(list)
        for position, key in enumerate(self.keys):
            self._positions[key].append(position)
        self._question_of = np.empty(len(self.rows), int)
        for number, positions in enumerate(self.questions):
            self._question_of[positions] = number
        self.subjects = np.array([self.rows[own[0]]["subject"] for own in self.questions], object)
        self._texts = [self._text(own) for own in self.questions]
        self.is_open = np.array([not self.labels.label(key) for key in self.keys])
        self._chances = np.ones(len(self.rows))
        """Of each first guess, when it was last worked out."""
        self._lock = threading.Lock()
        self.question_tags = lru_cache(8)(lambda number, version: self.tags(self.questions[number]))

    @contextmanager
    def running(self) -> Iterator[None]:
        # A request waits this long each time that it takes the interpreter back from the ranking.
        sys.setswitchinterval(0.0005)
        with self.current():
            gc.freeze()  # Or each full collection would stop the page for half a second.
            self.ranking.start(self.open_questions, self._note_chances)
        try:
            yield
        finally:
            self.ranking.stop()

    @contextmanager
    def current(self) -> Iterator[None]:
        """With the label file as it is on disk, and no other writer."""
        with self._lock, self.file.locked() as changed:
            self._adopt(changed)
            yield

    def open_questions(self) -> Array:
        return self._any(self.is_open)

    def tags(self, positions: Sequence[int]) -> Tags:
        """With every verdict so far but a row's own, which a reviewer may want to change."""
        rows = [self.rows[position] for position in positions]
        tags = self.labels.with_votes(rows, self.ranking.tags(positions))
        self._chances[list(positions)] = np.exp(tags.rankings.log_probs[:, 0])
        return tags

    def matching(self, chosen: Filter) -> Array:
        """The numbers of the questions that pass the filter."""
        is_open = self.open_questions()
        skipped = np.zeros(len(self.questions), bool)
        skipped[[number for number in chosen.skipped if 0 <= number < len(skipped)]] = True
        kept = {
            "open": is_open & ~skipped,
            "skipped": is_open & skipped,
            "reviewed": self._any(~self.is_open),
            "all": np.ones(len(self.questions), bool),
        }[chosen.status]
        if chosen.subject:
            kept &= self.subjects == chosen.subject
        for word in chosen.text.casefold().split():
            kept &= [word in text for text in self._texts]
        return np.flatnonzero(kept)

    def following(self, chosen: Filter, after: int) -> int | None:
        """After the last question comes the first."""
        found = self.matching(chosen)
        found = np.roll(found, -np.searchsorted(found, after, "right"))
        self.ranking.want(found if chosen.status in ("open", "skipped") else found[:8])
        ranked = found[self.ranking.ranked[found]]
        if chosen.order == "uncertain" and chosen.status == "open" and len(ranked):
            return self._least_certain(ranked)
        return int(found[0]) if len(found) else None

    def first_guesses(self, chosen: Filter) -> dict[str, tuple[str, float]]:
        """By key, for the filter's open wrong answers that are ranked and have nothing odd."""
        found = self.matching(chosen)
        rows = self._rows_of(found[self.ranking.ranked[found]])
        rows = [at for at in rows if self.is_open[at] and self.keys[at] not in self.labels.given]
        guesses = {}
        for block in (rows[at : at + _BLOCK] for at in range(0, len(rows), _BLOCK)):
            tags = self.tags(block)
            for at, (position, remark) in enumerate(zip(block, tags.remarks or [], strict=True)):
                row, (guess,) = self.rows[position], tags.leaders(at, 1)
                odd = remark.failed or remark.proposal or row["label"] not in ("", guess[0])
                if not (odd or notes(row)):
                    guesses[self.keys[position]] = guess
        return guesses

    def record(self, edits: Sequence[Edit]) -> list[Edit]:
        """Returns the edits that undo them. One whose verdict has changed meanwhile is left out."""
        if any(edit.answer not in self._positions for edit in edits):
            raise Stale("This page is showing another file than the server has. Reload it.")
        if not (edits := [edit for edit in edits if edit.was == self.labels.label(edit.answer)]):
            raise Stale("Nothing was saved, because the verdict has been changed elsewhere.")
        earlier = {edit.answer: self.own_label(edit.answer) for edit in edits}
        self._adopt(self.file.save({edit.answer: self._change(edit) for edit in edits}))
        return [
            Edit(answer=key, label=own, was=self.labels.label(key)) for key, own in earlier.items()
        ]

    def own_label(self, key: str) -> str:
        """That of the page's own file."""
        return next((verdict.label for verdict in self.file.verdicts.get(key, [])), "")

    def _least_certain(self, questions: Array) -> int:
        """Verdicts mostly raise chances, so only the lowest few need to be worked out again."""
        for _ in range(_RECHECKS):
            before = self._least_chances()
            number = int(questions[before[questions].argmin()])
            self.question_tags(number, self.labels.version)
            if self._least_chances()[number] < before[number] + _NEGLIGIBLE:
                break
        return number

    def _change(self, edit: Edit) -> Change:
        label, reader = edit.label, self.labels.reader
        if label.startswith(NEW):
            if not (name := shown(label.removeprefix(NEW))):
                raise InputError("label: a new misconception needs a name")
            label = reader.id_of(name) or reader.add(name)
        elif label and not (label := reader.id_of(label)):
            raise InputError("label: the bank has no such id or name")
        overruled = {
            each.origin for each in self._others.get(edit.answer, []) if each.label != label
        }
        row = self.rows[self._positions[edit.answer][0]] | {"label": label}
        return Change(row, frozenset(overruled if label else ()))

    def _adopt(self, keys: set[str]) -> None:
        if keys:
            own = self.file.verdicts
            self.labels.update(
                {k: [*own.get(k, []), *self._others.get(k, [])] for k in sorted(keys)}
            )
            for key in keys & self._positions.keys():
                self.is_open[self._positions[key]] = not self.labels.label(key)

    def _note_chances(self, questions: Array) -> None:
        """The lock is held for one question at a time, so that the page never waits long."""
        for positions in (self.questions[number] for number in questions):
            for position in positions:
                aspects(self.rows[position])  # The slow part, which is cached.
            with self._lock:
                self.tags(positions)

    def _rows_of(self, questions: Array) -> list[int]:
        return list(chain.from_iterable(self.questions[number] for number in questions))

    def _any(self, rows: Array) -> Array:
        return np.bincount(self._question_of, rows, len(self.questions)) > 0

    def _least_chances(self) -> Array:
        least = np.ones(len(self.questions))
        np.minimum.at(least, self._question_of[self.is_open], self._chances[self.is_open])
        return least

    def _text(self, positions: list[int]) -> str:
        first = self.rows[positions[0]]
        parts = [first[name] for name in ("question_id", "construct", "question", "correct")]
        parts += [self.rows[position]["wrong"] for position in positions]
        return "\n".join([*parts, *map(readable, parts[2:])]).casefold()


def _grouped(read: Questions) -> list[list[int]]:
    """With one wrong answer to a row there may be no ids, so the text decides."""
    groups = defaultdict(list)
    for position, (row, (_, column)) in enumerate(
        zip(records(read.rows), read.places, strict=True)
    ):
        one_to_a_row = column == "MisconceptionId" and NO_ALT_TEXT not in plain(row["question"])
        groups[(row["question"], row["correct"]) if one_to_a_row else row["question_id"]].append(
            position
        )
    return [
        own[at : at + _MOST_ANSWERS]
        for own in groups.values()
        for at in range(0, len(own), _MOST_ANSWERS)
    ]
