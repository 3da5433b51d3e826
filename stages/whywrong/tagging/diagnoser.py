"""Rank misconceptions from Python, with the functions that the pipeline itself calls."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from whywrong.backends.settings import SMALL_ENCODER, Runtime
from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data import schema
from whywrong.data.rankings import Array, Rankings
from whywrong.data.reading.bank import read_bank
from whywrong.data.reading.questions import attach_rationales, read_questions
from whywrong.data.reading.tables import Source
from whywrong.data.subjects import COLUMNS, add_parents, read_subjects
from whywrong.errors import InputError
from whywrong.files import read_json
from whywrong.reranking.interface import Reranker
from whywrong.reranking.loading import load_reranker
from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings
from whywrong.retrieval.search import Retriever, Search, search
from whywrong.retrieval.settings import Encoding
from whywrong.tagging.model_folder import Recipe, read_recipe

__all__ = ["Diagnoser", "Diagnosis", "InputError"]

Table = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Diagnosis:
    """One misconception, and how likely it is to lie behind the wrong answer."""

    id: str
    name: str
    probability: float


class Diagnoser:
    """Ranks a bank of misconceptions for wrong answers. Make one with `load` or `untrained`.

    Bad input raises `InputError`. An answer's ranking does not depend on the others given with it.
    Several threads may call one Diagnoser at once.
    """

    bank: pd.DataFrame
    """The misconceptions that it ranks: id, name and explanation."""
    examples: pd.DataFrame
    """The answers that it was trained on: question, correct, wrong and the label's name."""

    def __init__(
        self,
        recipe: Recipe,
        bank: pd.DataFrame,
        retrievers: dict[str, Retriever],
        rerankers: dict[str, Reranker],
        subjects: pd.DataFrame,
        examples: pd.DataFrame,
        seen: set[str],
    ) -> None:
        self.bank = bank
        self.examples = examples
        self._recipe = recipe
        self._retrievers = retrievers
        self._rerankers = rerankers
        self._subjects = subjects
        self._nearest = SemanticSimilarity(recipe.subject_model, recipe.runtime).nearest
        self._names = schema.names_by_id(bank)
        self._seen = seen

    @classmethod
    def load(cls, folder: str | Path, bank: Table | None = None) -> Self:
        """Open a model folder, such as models/final. With `bank`, rank that, not its own."""
        folder = Path(folder).resolve()
        recipe = read_recipe(folder)
        if (folder / recipe.subject_model).is_dir():
            recipe = recipe.model_copy(update={"subject_model": str(folder / recipe.subject_model)})
        own = schema.misconceptions(read_json(folder / "bank.json"))
        other = None if bank is None else _with_explanations(read_bank(_source(bank)), own)
        examples = pd.DataFrame(read_json(folder / "examples.json"))
        labels = examples.pop("label")
        examples["name"] = labels.map(schema.names_by_id(own))
        seen = labels if other is None else other["id"][other["name"].isin(examples["name"])]

        try:
            rerankers = {
                name: load_reranker(folder / "rerankers" / name, recipe.runtime, record=record)
                for name, record in recipe.rerankers.items()
            }
        except InputError as error:
            raise InputError(f"cannot open a reranker of {folder}: {error}") from None
        retrievers: dict[str, Retriever] = {}
        for name, encoding in recipe.dense.items():
            # Importing torch takes seconds, so it waits until the files are known to be good.
            from whywrong.retrieval.dense import DenseRetriever

            saved = folder / "retrievers" / name
            retrievers[name] = DenseRetriever.load(saved, encoding, recipe.runtime, other)
        for name, settings in recipe.lexical.items():
            retrievers[name] = (
                LexicalRetriever.load(settings, folder / "lexical" / name)
                if other is None
                else LexicalRetriever.fit(settings, other)
            )
        subjects = schema.text_table(read_json(folder / "subjects.json"), COLUMNS)
        ranked = own if other is None else other
        return cls(recipe, ranked, retrievers, rerankers, subjects, examples, set(seen))

    @classmethod
    def untrained(cls, bank: Table) -> Self:
        """The default retrievers as pretrained, evenly weighted: for a bank with no labels yet."""
        misconceptions = read_bank(_source(bank))
        from whywrong.backends.loading import load_model
        from whywrong.retrieval.dense import DenseRetriever

        recipe = Recipe(
            weights={"dense": 0.5, "tfidf": 0.5}, runtime=Runtime(), depth=Search().depth
        )
        dense = DenseRetriever.of(load_model(SMALL_ENCODER, recipe.runtime), Encoding())
        dense.index_bank(misconceptions)
        retrievers: dict[str, Retriever] = {
            "dense": dense,
            "tfidf": LexicalRetriever.fit(LexicalSettings(), misconceptions),
        }
        examples = schema.text_table([], ["question", "correct", "wrong", "name"])
        return cls(recipe, misconceptions, retrievers, {}, read_subjects(None), examples, set())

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
        table = self.tag(pd.DataFrame([cells]), top=top)
        columns = (table[name] for name in ("MisconceptionId", "MisconceptionName", "Probability"))
        return list(map(Diagnosis, *columns))

    def tag(
        self, questions: Table, rationales: str | Path | None = None, top: int = 25
    ) -> pd.DataFrame:
        """Rank every wrong answer in a file or DataFrame of questions.

        The result has `top` rows for each, with the columns QuestionId_Answer, Rank,
        MisconceptionId, MisconceptionName and Probability.
        """
        if top < 1:
            raise InputError(f"top is {top}, but should be at least 1")
        return self._table(self.rank(read_answers(questions, rationales)), top)

    def shortlist(self, questions: Table, rationales: str | Path | None = None) -> pd.DataFrame:
        """As `tag`, with as many rows for each as hold its label at the trained coverage."""
        rows = read_answers(questions, rationales)
        rankings = self.rank(rows)
        if (sizes := self.shortlist_sizes(rows, rankings)) is None:
            raise InputError("this model is not calibrated; train one with `dvc repro`")
        return self._table(rankings, sizes.repeat(rankings.log_probs.shape[1]))

    def shortlist_sizes(self, rows: pd.DataFrame, rankings: Rankings) -> Array | None:
        calibration = self._recipe.calibration
        return calibration.shortlist_sizes(rankings, rows) if calibration else None

    def _table(self, rankings: Rankings, top: int | Array) -> pd.DataFrame:
        table = rankings.table()
        table = table[table["rank"] <= top].reset_index(drop=True)
        ids = table["misconception"].astype("str")
        columns = {
            "QuestionId_Answer": table["distractor"].astype("str"),
            "Rank": table["rank"],
            "MisconceptionId": ids,
            "MisconceptionName": ids.map(self._names),
            "Probability": np.exp(table["log_prob"]),
        }
        return pd.DataFrame(columns)

    def rank(self, rows: pd.DataFrame) -> Rankings:
        """The full rankings for rows from `read_answers`."""
        rows = add_parents(rows, self._subjects, self._nearest)
        retrieved = {
            name: search(retriever, rows, self.bank, self._recipe.depth)
            for name, retriever in self._retrievers.items()
        }
        return self._recipe.rank_with(self._rerankers, rows, retrieved, self.bank, self._seen)


def read_answers(questions: Table, rationales: str | Path | None = None) -> pd.DataFrame:
    rows = read_questions(_source(questions))
    return attach_rationales(rows, Path(rationales)) if rationales else rows


def _source(table: Table) -> Source:
    return table if isinstance(table, pd.DataFrame) else Path(table)


def _with_explanations(bank: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Carry explanations over by name. An id means nothing from one bank to another."""
    entries, known = schema.records(bank), schema.records(own)
    by_name = {entry["name"]: entry["explanation"] for entry in reversed(known)}
    for entry in entries:
        entry["explanation"] = entry["explanation"] or by_name.get(entry["name"], "")
    return schema.misconceptions(entries)
