"""What the page is told about a question, and about the bank."""

import threading
from collections import defaultdict
from itertools import islice
from typing import Any

import numpy as np

from whywrong.data import schema
from whywrong.data.notes import SAME
from whywrong.data.readable import readable
from whywrong.data.verdicts import NONE, answer_key, is_added
from whywrong.evaluation.maths import with_maths
from whywrong.tagging.flags import all_notes
from whywrong.tagging.review.state import MAX_NAME_CHARACTERS, ReviewState
from whywrong.tagging.tags import Remark, Tags
from whywrong.tagging.votes import aspects, closest

SUGGESTIONS = 5
_COMPARED = 12  # A misconception's latest examples, of which the closest is shown.
_BY_WORD, _BY_MEANING = 30, 12

View = dict[str, Any]
"""As JSON. A value whose key ends in `html` is safe markup, and every other one is plain text."""


class Views:
    """Use it within the state's `current`, except for `by_meaning`."""

    def __init__(self, state: ReviewState) -> None:
        self._state, self._labels, self._names = state, state.labels, state.labels.names
        bank = state.diagnoser.bank
        self._explanations = dict(zip(bank["id"], bank["explanation"], strict=True))
        self._trained = defaultdict(list)
        blank = dict.fromkeys(schema.DISTRACTOR_COLUMNS, "")
        for row in schema.records(state.diagnoser.examples):
            self._trained[row["name"]].append(blank | row)
        threading.Thread(target=self._fill_caches, daemon=True).start()

    def _fill_caches(self) -> None:
        """Reading its examples for the first time would be half of the work for a question."""
        for examples in list(self._trained.values()):
            for example in examples[-_COMPARED:]:
                aspects(example)
                answer_key(example)

    def progress(self) -> View:
        state = self._state
        return {
            "answers": len(state.rows),
            "reviewed": int((~state.is_open).sum()),
            "questions": len(state.questions),
            "unranked": int((state.open_questions() & ~state.ranking.ranked).sum()),
            "error": state.ranking.error,
        }

    def question(self, number: int) -> View:
        state = self._state
        positions, ranked = state.questions[number], bool(state.ranking.ranked[number])
        state.ranking.want(np.array([number]), keep=True)
        tags = state.question_tags(number, self._labels.version) if ranked else None
        first = state.rows[positions[0]]
        return {
            "number": number,
            "id": first["question_id"],
            "subject": readable(first["subject"]),
            "construct": readable(first["construct"]),
            "html": with_maths(first["question"]),
            "correct_html": with_maths(first["correct"]),
            "ranked": ranked,
            "calibrated": bool(tags and tags.calibration),
            "answers": [self._answer(position, tags, at) for at, position in enumerate(positions)],
        }

    def by_meaning(self, text: str) -> list[str]:
        return self._state.diagnoser.local.closest(text, _BY_WORD + _BY_MEANING)

    def search(self, text: str, by_meaning: list[str]) -> View:
        """Names that hold every word come first, the closest in meaning foremost."""
        words, places = text.casefold().split(), {key: at for at, key in enumerate(by_meaning)}
        exact = self._labels.reader.id_of(text.strip())
        found = [
            key
            for key, name in self._names.items()
            if key == exact or (key != NONE and all(map(name.casefold().__contains__, words)))
        ]
        found.sort(
            key=lambda key: (key != exact, places.get(key, len(places)), len(self._names[key]))
        )
        related = [key for key in by_meaning if key not in found]
        return {
            "by_word": list(map(self._misconception, found[:_BY_WORD])),
            "more": max(len(found) - _BY_WORD, 0),
            "by_meaning": list(map(self._misconception, related[:_BY_MEANING])),
            "exists": bool(exact),
        }

    def _answer(self, position: int, tags: Tags | None, at: int) -> View:
        row, key = self._state.rows[position], self._state.keys[position]
        label = self._labels.label(key)
        remark = tags.remarks[at] if tags and tags.remarks else Remark()
        noted = all_notes(row, remark, self._labels.conflict(key))
        chances: dict[str, float | None] = {}
        if tags and SAME not in noted:
            chances |= tags.leaders(at, SUGGESTIONS)
        if row["label"] in self._names:
            chances.setdefault(row["label"], None)
        return {
            "key": key,
            "option": row["option"],
            "html": with_maths(row["wrong"]),
            "verdict": self._misconception(label) if label else None,
            "own": bool(self._state.own_label(key)),
            "notes": noted,
            "account": remark.account,
            "proposal": remark.proposal[:MAX_NAME_CHARACTERS],
            "suggestions": [
                self._misconception(each)
                | {"probability": chance, "given": each == row["label"]}
                | self._example(each, row, key)
                for each, chance in chances.items()
            ],
        }

    def _misconception(self, key: str) -> View:
        return {"id": key, "name": readable(self._names[key]), "added": is_added(key)}

    def _example(self, label: str, row: schema.Row, own_key: str) -> View:
        verdicts = (each for each in self._labels.carrying(label) if each.key != own_key)
        examples = [verdict.row for verdict in islice(verdicts, _COMPARED)]
        examples += [
            example
            for example in self._trained.get(self._names[label], [])[-_COMPARED:]
            if not self._labels.label(answer_key(example))
        ]
        if not examples:
            return {"example": None, "explanation": self._explanations.get(label, "")[:400]}
        example = closest(row, examples)
        texts = {
            f"{name}_html": with_maths(example[name]) for name in ("question", "correct", "wrong")
        }
        return {"example": texts, "explanation": ""}
