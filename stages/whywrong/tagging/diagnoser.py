"""Rank misconceptions from Python, with the functions that the pipeline itself calls."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data import schema
from whywrong.data.notes import SAME, is_the_correct_one
from whywrong.data.rankings import Array, Rankings
from whywrong.data.reading.tables import shown
from whywrong.data.subjects import COLUMNS, add_parents, read_subjects
from whywrong.errors import InputError, Unanswered
from whywrong.files import read_json
from whywrong.llm.bundles import Estimate
from whywrong.tagging.inputs import (
    Bank,
    Columns,
    Table,
    read_answers,
    read_misconceptions,
    with_explanations,
)
from whywrong.tagging.llm import Llm
from whywrong.tagging.local_model import LocalModel
from whywrong.tagging.model_folder import read_recipe
from whywrong.tagging.strong_model import StrongModel
from whywrong.tagging.tags import FAILED, Tags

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


class Diagnoser:
    """Ranks a bank of misconceptions for wrong answers. Make one with `load` or `untrained`.

    Bad input raises `InputError`. Without `llm`, nothing leaves the machine, and an answer's
    ranking does not depend on the others given with it. Several threads may call one at once.
    """

    bank: pd.DataFrame
    """The misconceptions that it ranks: id, name and explanation."""
    examples: pd.DataFrame
    """The answers that it was trained on: question, correct, wrong and the label's name."""

    def __init__(self, model: LocalModel, subjects: pd.DataFrame, examples: pd.DataFrame) -> None:
        self.bank = model.bank
        self.examples = examples
        self._model = model
        self._subjects = subjects
        self._nearest = SemanticSimilarity(model.recipe.subject_model, model.recipe.runtime).nearest
        self._names = schema.names_by_id(model.bank)
        self._strong: StrongModel | None = None

    def _asking(self, llm: str | Llm | None, folder: Path | None, own: pd.DataFrame) -> Self:
        if llm is not None:
            names, known = set(self.bank["name"]), set(own["name"])
            self._strong = StrongModel(
                Llm(llm) if isinstance(llm, str) else llm,
                self._model.recipe,
                self._model.rerankers,
                self.bank,
                self.examples,
                self._model.seen,
                folder,
                own_bank=len(names & known) >= _SAME_BANK * len(names | known),
            )
        return self

    @classmethod
    def load(
        cls,
        folder: str | Path,
        bank: Bank | None = None,
        columns: Columns = None,
        llm: str | Llm | None = None,
    ) -> Self:
        """Open a model folder, such as models/final. With `bank`, rank that, not its own.

        With `llm`, that strong model has the last word.
        """
        folder = Path(folder).resolve()
        recipe = read_recipe(folder)
        if (folder / recipe.subject_model).is_dir():
            recipe = recipe.model_copy(update={"subject_model": str(folder / recipe.subject_model)})
        own = schema.misconceptions(read_json(folder / "bank.json"))
        other = None if bank is None else with_explanations(read_misconceptions(bank, columns), own)
        examples = pd.DataFrame(read_json(folder / "examples.json"))
        labels = examples.pop("label")
        examples["name"] = labels.map(schema.names_by_id(own))
        model = LocalModel.load(folder, recipe, own, frozenset(labels))
        model = model if other is None else model.for_bank(other, folder)
        subjects = schema.text_table(read_json(folder / "subjects.json"), COLUMNS)
        return cls(model, subjects, examples)._asking(llm, folder, own)

    @classmethod
    def untrained(cls, bank: Bank, columns: Columns = None, llm: str | Llm | None = None) -> Self:
        """The default retrievers as pretrained, evenly weighted: for a bank with no labels yet."""
        model = LocalModel.untrained(read_misconceptions(bank, columns))
        examples = schema.text_table([], ["question", "correct", "wrong", "name"])
        return cls(model, read_subjects(None), examples)._asking(llm, None, model.bank)

    def diagnose(
        self,
        question: str,
        correct: str,
        wrong: str,
        *,
        subject: str = "",
        construct: str = "",
        rationale: str = "",
        top: int = 5,
    ) -> list[Diagnosis]:
        """The `top` likeliest misconceptions behind one wrong answer, best first."""
        cells = {
            "QuestionText": question,
            "CorrectAnswerText": correct,
            "WrongAnswerText": wrong,
            "SubjectName": subject,
            "ConstructName": construct,
            "Rationale": rationale,
        }
        for name, text in {
            "question": question,
            "correct answer": correct,
            "wrong answer": wrong,
        }.items():
            if not str(text).strip():
                raise InputError(f"the {name} is empty")
        if is_the_correct_one({"correct": shown(str(correct)), "wrong": shown(str(wrong))}):
            raise InputError("the wrong answer is the same as the correct one")
        table = self.tag(pd.DataFrame([cells], dtype=object), top=top)
        fields = ["MisconceptionId", "MisconceptionName", "Probability", "Account", "Proposal"]
        return list(map(Diagnosis, *(table[name] for name in fields if name in table)))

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
        model adds the columns Account, Proposal and Note.
        """
        if top < 1:
            raise InputError(f"top is {top}, but should be at least 1")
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
        return self._strong.estimate(*self._local(rows)) if self._strong else Estimate()

    def _table(self, rows: pd.DataFrame, tags: Tags, top: int | Array) -> pd.DataFrame:
        table = tags.rankings.table()
        table = table[table["rank"] <= top].reset_index(drop=True)
        ids = table["misconception"].astype("str")
        columns = {
            "QuestionId_Answer": table["distractor"].astype("str"),
            "Rank": table["rank"],
            "MisconceptionId": ids,
            "MisconceptionName": ids.map(self._names),
            "Probability": np.exp(table["log_prob"]),
        }
        found = pd.DataFrame(columns)
        if tags.remarks:
            said = [(r.account, r.proposal, FAILED * r.failed) for r in tags.remarks]
            remarks = pd.DataFrame(said, rows["id"], ["Account", "Proposal", "Note"])
            found = found.join(remarks, on="QuestionId_Answer")
        same = [row["id"] for row in schema.records(rows) if is_the_correct_one(row)]
        blank = found["QuestionId_Answer"].isin(same)
        found.loc[blank, ["MisconceptionId", "MisconceptionName", "Probability"]] = "", SAME, np.nan
        return found[~blank | (found["Rank"] == 1)].reset_index(drop=True)

    def rank(self, rows: pd.DataFrame) -> Rankings:
        """The full rankings for rows from `read_answers`."""
        return self.tags(rows).rankings

    def tags(self, rows: pd.DataFrame) -> Tags:
        rows, local = self._local(rows)
        if self._strong:
            return self._strong.tags(rows, local)
        recipe = self._model.recipe
        return Tags(recipe.calibrated(rows, local, self._model.seen), recipe.calibration)

    def _local(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, Rankings]:
        rows = add_parents(rows, self._subjects, self._nearest)
        return rows, self._model.rank(rows)
