"""Rank misconceptions from Python, with the functions that the pipeline itself calls."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data import schema
from whywrong.data.notes import SAME, is_the_correct_one
from whywrong.data.rankings import Array, Rankings, stack
from whywrong.data.subjects import COLUMNS, add_parents, read_subjects
from whywrong.data.verdicts import answer_key
from whywrong.errors import InputError, Unanswered
from whywrong.files import read_json
from whywrong.fusion.calibration import PRECISION
from whywrong.llm.bundles import Estimate
from whywrong.tagging.inputs import (
    Bank,
    Columns,
    LabelFiles,
    Table,
    check_differs,
    choosing,
    read_answers,
    read_labels,
    read_misconceptions,
    single_answer,
    with_explanations,
)
from whywrong.tagging.labels import EXAMPLE_COLUMNS, Labels
from whywrong.tagging.llm import Llm
from whywrong.tagging.local_model import LocalModel
from whywrong.tagging.model_folder import read_recipe
from whywrong.tagging.results import TOP, Result, results
from whywrong.tagging.strong_model import StrongModel
from whywrong.tagging.tags import FAILED, Remark, Tags

__all__ = ["Diagnoser", "Diagnosis", "InputError", "Llm", "Unanswered"]

_SAME_BANK = 0.8  # The share of their names that two banks have in common, at least.


@dataclass(frozen=True)
class Diagnosis:
    """One misconception, and how likely it is to lie behind the wrong answer."""

    id: str
    name: str
    probability: float
    account: str = field(default="", repr=False)
    """With a strong model, what it thinks the pupil did."""
    proposal: str = field(default="", repr=False)
    """Its name for a misconception that the bank lacks, if it found none to fit."""
    confirmed: bool = field(default=False, repr=False)
    """Whether it is a person's verdict. Its id is "none" if they found no misconception to fit."""


class Diagnoser:
    """Ranks a bank of misconceptions for wrong answers. Make one with `load` or `untrained`.

    Bad input raises `InputError`. Without `llm`, nothing leaves the machine, and an answer's
    ranking does not depend on the others given with it. Several threads may call one at once.
    """

    bank: pd.DataFrame
    """The misconceptions that it ranks: id, name and explanation."""
    examples: pd.DataFrame
    """The answers that it was trained on: question, correct, wrong and the label's name."""

    def __init__(
        self,
        model: LocalModel,
        subjects: pd.DataFrame,
        examples: pd.DataFrame,
        labels: Labels | None = None,
    ) -> None:
        self.local = model
        self.examples = examples
        self.labels = labels or Labels(model.bank)
        self.bank = self.labels.reader.bank
        self._learns = labels is not None
        self._subjects = subjects
        self._nearest = SemanticSimilarity(model.recipe.subject_model, model.recipe.runtime).nearest
        self._strong: Callable[[int], StrongModel] | None = None

    @property
    def asks(self) -> bool:
        """Whether it has a strong model."""
        return self._strong is not None

    def _asking(self, llm: str | Llm | None, folder: Path | None, own: pd.DataFrame) -> Self:
        if llm is not None:
            names, known = set(self.local.bank["name"]), set(own["name"])

            @lru_cache(maxsize=1)
            def strong(labels_version: int) -> StrongModel:
                return StrongModel(
                    Llm(llm) if isinstance(llm, str) else llm,
                    self.local.recipe,
                    self.local.rerankers,
                    self.labels.reader.bank,
                    self.labels.examples(self.examples),
                    self.local.seen,
                    folder,
                    own_bank=len(names & known) >= _SAME_BANK * len(names | known),
                )

            strong(self.labels.version)  # A bad option is refused before any work.
            self._strong = strong
        return self

    @classmethod
    def load(
        cls,
        folder: str | Path,
        bank: Bank | None = None,
        columns: Columns = None,
        llm: str | Llm | None = None,
        labels: LabelFiles | None = None,
    ) -> Self:
        """Open a model folder, such as models/final. With `bank`, rank that, not its own.

        With `llm`, that strong model finishes the ranking. `labels` are files of confirmed labels.
        """
        folder = Path(folder).resolve()
        recipe = read_recipe(folder)
        if (folder / recipe.subject_model).is_dir():
            recipe = recipe.model_copy(update={"subject_model": str(folder / recipe.subject_model)})
        own = schema.misconceptions(read_json(folder / "bank.json"))
        with choosing(columns if bank is not None or labels is not None else None) as choices:
            ranked = (
                own if bank is None else with_explanations(read_misconceptions(bank, choices), own)
            )
            confirmed = read_labels(ranked, labels, choices)
        examples = pd.DataFrame(read_json(folder / "examples.json"))
        seen = examples.pop("label")
        examples["name"] = seen.map(schema.names_by_id(own))
        model = LocalModel.load(folder, recipe, own, frozenset(seen))
        model = model if bank is None else model.for_bank(ranked, folder)
        subjects = schema.text_table(read_json(folder / "subjects.json"), COLUMNS)
        return cls(model, subjects, examples, confirmed)._asking(llm, folder, own)

    @classmethod
    def untrained(
        cls,
        bank: Bank,
        columns: Columns = None,
        llm: str | Llm | None = None,
        labels: LabelFiles | None = None,
    ) -> Self:
        """The default retrievers as pretrained, evenly weighted: for a bank with no model yet."""
        with choosing(columns) as choices:
            ranked = read_misconceptions(bank, choices)
            confirmed = read_labels(ranked, labels, choices)
        examples = schema.text_table([], EXAMPLE_COLUMNS)
        made = cls(LocalModel.untrained(ranked), read_subjects(None), examples, confirmed)
        return made._asking(llm, None, ranked)

    def diagnose(
        self,
        question: str,
        correct: str,
        wrong: str,
        *,
        subject: str = "",
        construct: str = "",
        rationale: str = "",
        top: int = TOP,
    ) -> list[Diagnosis]:
        """The `top` likeliest misconceptions behind one wrong answer, best first."""
        row = single_answer(question, correct, wrong, subject, construct, rationale)
        found = self.result(row, top)
        shared = found.account, found.proposal, found.confirmed
        return [Diagnosis(g.id, g.name, g.probability, *shared) for g in found.diagnoses]

    def result(self, row: schema.Row, top: int = TOP) -> Result:
        """For a row from `single_answer`."""
        check_differs(row)
        return self.results(schema.distractors([row]), top)[0]

    def results(
        self, rows: pd.DataFrame, top: int = TOP, precision: float = PRECISION
    ) -> list[Result]:
        _check_top(top)
        return results(rows, self.tags(rows), self.bank, self.labels.names, top, precision)

    def tag(
        self,
        questions: Table,
        rationales: str | Path | None = None,
        top: int = 25,
        columns: Columns = None,
    ) -> pd.DataFrame:
        """Rank every wrong answer in a file or DataFrame of questions.

        The result has `top` rows for each, with the columns QuestionId_Answer, Rank,
        MisconceptionId, MisconceptionName and Probability. A wrong answer that is the same as the
        correct one has a single row, with no id and no probability, whose name says so. A strong
        model adds the columns Account, Proposal and Note. Labels add the column Confirmed, and a
        confirmed answer has a single row.
        """
        _check_top(top)
        rows = read_answers(questions, rationales, columns).rows
        return self._table(rows, self.tags(rows), top)

    def shortlist(
        self, questions: Table, rationales: str | Path | None = None, columns: Columns = None
    ) -> pd.DataFrame:
        """As `tag`, with as many rows for each as hold its label at the trained coverage."""
        rows = read_answers(questions, rationales, columns).rows
        tags = self.tags(rows)
        if (sizes := tags.shortlist_sizes(rows)) is None:
            raise InputError(
                "these probabilities are not calibrated; train a model with `dvc repro`"
            )
        return self._table(rows, tags, sizes.repeat(tags.rankings.log_probs.shape[1]))

    def estimate(
        self, questions: Table, rationales: str | Path | None = None, columns: Columns = None
    ) -> Estimate:
        """The requests and tokens that `tag` would take beyond stored replies. It sends none."""
        return self.estimate_for(read_answers(questions, rationales, columns).rows)

    def estimate_for(self, rows: pd.DataFrame) -> Estimate:
        if not self._strong or (rows := rows[self._to_ask(rows)]).empty:
            return Estimate()
        return self._strong(self.labels.version).estimate(*self._local(rows))

    def _table(self, rows: pd.DataFrame, tags: Tags, top: int | Array) -> pd.DataFrame:
        table = tags.rankings.table()
        table = table[(table["rank"] <= top) & (table["log_prob"] > -np.inf)].reset_index(drop=True)
        ids = table["misconception"].astype("str")
        columns = {
            "QuestionId_Answer": table["distractor"].astype("str"),
            "Rank": table["rank"],
            "MisconceptionId": ids,
            "MisconceptionName": ids.map(self.labels.names),
            "Probability": np.exp(table["log_prob"]),
        }
        found = pd.DataFrame(columns)
        if tags.remarks:
            said = [(r.account, r.proposal, FAILED * r.failed) for r in tags.remarks]
            remarks = pd.DataFrame(said, rows["id"], ["Account", "Proposal", "Note"])
            found = found.join(remarks, on="QuestionId_Answer")
        if tags.learned:
            found["Confirmed"] = found["QuestionId_Answer"].isin(rows["id"][tags.confirmed])
        same = [
            row["id"] for row in schema.records(rows[~tags.confirmed]) if is_the_correct_one(row)
        ]
        blank = found["QuestionId_Answer"].isin(same)
        found.loc[blank, ["MisconceptionId", "MisconceptionName", "Probability"]] = "", SAME, np.nan
        return found[~blank | (found["Rank"] == 1)].reset_index(drop=True)

    def rank(self, rows: pd.DataFrame) -> Rankings:
        """The full rankings for rows from `read_answers`."""
        return self.tags(rows).rankings

    def tags(self, rows: pd.DataFrame) -> Tags:
        tags = self.model_tags(rows)
        return self.labels.apply(schema.records(rows), tags) if self._learns else tags

    def model_tags(self, rows: pd.DataFrame) -> Tags:
        """Before the confirmed labels are applied. A strong model has seen them as examples."""
        rows, local = self._local(rows)
        recipe = self.local.recipe
        alone = Tags(recipe.calibrated(rows, local, self.local.seen), recipe.calibration)
        if not self._strong or not (asked := self._to_ask(rows)).any():
            return alone
        tags = self._strong(self.labels.version).tags(rows[asked], local.select(rows["id"][asked]))
        rankings = stack([tags.rankings, alone.rankings.select(rows["id"][~asked])])
        said = iter(tags.remarks or [])
        remarks = tags.remarks and [next(said) if each else Remark() for each in asked]
        return replace(tags, rankings=rankings.select(rows["id"]), remarks=remarks)

    def _to_ask(self, rows: pd.DataFrame) -> Array:
        """A question is asked whole or not at all, so that its stored reply still serves."""
        if not self.labels.confirmed:
            return np.ones(len(rows), bool)
        is_open = [not self.labels.label(answer_key(row)) for row in schema.records(rows)]
        by_question = rows.assign(is_open=is_open).groupby(["question", "correct"])["is_open"]
        return by_question.transform("any").to_numpy()

    def _local(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, Rankings]:
        rows = add_parents(rows, self._subjects, self._nearest)
        return rows, self.local.rank(rows)


def _check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"top is {top}, but should be at least 1")
