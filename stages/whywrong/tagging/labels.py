"""Apply confirmed labels to a model's rankings, with no training."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whywrong.data.rankings import Rankings
from whywrong.data.reading.columns import ColumnChoices
from whywrong.data.reading.labels import LabelReader
from whywrong.data.reading.tables import Source
from whywrong.data.schema import Row, records, text_table
from whywrong.data.verdicts import (
    NONE,
    Verdict,
    answer_key,
    by_answer,
    confirmed,
    disagreement,
    report_strays,
    settled,
)
from whywrong.tagging.tags import Learned, Remark, Tags
from whywrong.tagging.votes import Voters

EXAMPLE_COLUMNS = ["question", "correct", "wrong", "name"]


class Labels:
    """Threads may share one, if none of them calls `update`."""

    def __init__(
        self,
        bank: pd.DataFrame,
        sources: Iterable[Source] = (),
        choices: ColumnChoices | None = None,
    ) -> None:
        self.reader = LabelReader(bank)
        self.names = self.reader.names
        """By id: the bank, what was added to it, and NONE."""
        verdicts = self.reader.read(sources, choices or ColumnChoices())
        self.given = by_answer(verdicts)
        self.confirmed = confirmed(verdicts, self.names)
        """Both go by `answer_key`."""
        self.version = 0
        self._voters = Voters()
        self._teach(self.confirmed)

    def update(self, given: Mapping[str, Sequence[Verdict]]) -> None:
        """These are now all the verdicts on these wrong answers."""
        for key, verdicts in given.items():
            self.given.pop(key, None)
            self.confirmed.pop(key, None)
            if verdicts:
                self.given[key] = list(verdicts)
            if verdict := settled(verdicts, self.names):
                self.confirmed[key] = verdict
        self._teach(given)
        self.version += 1

    def report_strays(self, rows: pd.DataFrame) -> None:
        if self.confirmed:
            report_strays(self.confirmed.values(), records(rows))

    def label(self, key: str) -> str:
        return verdict.label if (verdict := self.confirmed.get(key)) else ""

    def conflict(self, key: str) -> str:
        """Its verdicts in words, if they disagree."""
        return "" if key in self.confirmed else disagreement(self.given.get(key, []), self.names)

    def examples(self, trained: pd.DataFrame) -> pd.DataFrame:
        """A model's own examples and the confirmed ones. A verdict replaces an example's label."""
        verdicts = self.confirmed.copy()
        if not verdicts:
            return trained
        unnumbered = {"question_id": "", "option": ""}
        kept = [row for row in records(trained) if answer_key(row | unnumbered) not in verdicts]
        more = [
            verdict.row | {"name": self.names[verdict.label]}
            for _, verdict in sorted(verdicts.items())
            if verdict.label != NONE
        ]
        return text_table([*kept, *more], EXAMPLE_COLUMNS)

    def carrying(self, label: str) -> Iterator[Verdict]:
        """The latest first."""
        return (self.confirmed[key] for key in self._voters.keys_of(label))

    def with_votes(self, rows: Sequence[Row], tags: Tags) -> Tags:
        """Each row reranked by the verdicts on other wrong answers that are like it."""
        return replace(tags, rankings=self._voted(rows, tags, range(len(rows))))

    def apply(self, rows: Sequence[Row], tags: Tags) -> Tags:
        """A confirmed row gets its label, and each of the others the votes of those like it."""
        keys, before = list(map(answer_key, rows)), tags.rankings
        known = np.array([key in self.confirmed for key in keys], bool)
        after = self._voted(rows, tags, np.flatnonzero(~known).tolist())
        for at in np.flatnonzero(known):
            label, ids = self.label(keys[at]), after.misconceptions[at]
            ids[:] = [label, *ids[ids != label]][: len(ids)]
            after.log_probs[at] = [0, *[-np.inf] * (len(ids) - 1)]
        conflicts = list(map(self.conflict, keys))
        leads = before.misconceptions == after.misconceptions[:, :1]
        learned = Learned(known, conflicts, (np.exp(before.log_probs) * leads).sum(axis=1))
        remarks = tags.remarks and [
            Remark() if k else r for r, k in zip(tags.remarks, known, strict=True)
        ]
        return replace(tags, rankings=after, remarks=remarks, learned=learned)

    def _voted(self, rows: Sequence[Row], tags: Tags, positions: Iterable[int]) -> Rankings:
        ids, log_probs = tags.rankings.misconceptions.copy(), tags.rankings.log_probs.copy()
        for at in positions:
            row, strong = rows[at], bool(tags.remarks and tags.remarks[at].answered)
            voted = self._voters.rerank(row, answer_key(row), ids[at], log_probs[at], strong)
            ids[at], log_probs[at] = voted
        return Rankings(tags.rankings.distractors, ids, log_probs)

    def _teach(self, keys: Iterable[str]) -> None:
        self._voters.update(
            {key: None if self.label(key) == NONE else self.confirmed.get(key) for key in keys}
        )
