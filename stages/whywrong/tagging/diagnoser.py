"""Rank misconceptions from Python, with the functions that the pipeline itself calls."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data import schema
from whywrong.data.rankings import Array, Rankings
from whywrong.data.reading.bank import read_bank
from whywrong.data.reading.questions import attach_rationales, read_questions
from whywrong.data.reading.tables import Source
from whywrong.data.subjects import COLUMNS, add_parents, read_subjects
from whywrong.errors import InputError
from whywrong.files import read_json
from whywrong.fusion.cascade import rerank
from whywrong.fusion.ensemble import combine
from whywrong.project import presets
from whywrong.project.params import Params
from whywrong.reranking.windows import Reranker, load_reranker
from whywrong.retrieval.lexical import LexicalRetriever
from whywrong.retrieval.search import Retriever, search
from whywrong.settings import read_params
from whywrong.tagging.model_folder import FittedLexical, Recipe, read_recipe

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
        reranker: Callable[[str], Reranker],
        subjects: pd.DataFrame,
        examples: pd.DataFrame,
        seen: set[str],
    ) -> None:
        self.bank = bank
        self.examples = examples
        self._recipe = recipe
        self._retrievers = retrievers
        self._reranker = reranker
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

        # Importing torch takes seconds, so it waits until the files are known to be good.
        def retriever(name: str) -> Retriever:
            from whywrong.retrieval.dense import DenseRetriever

            return DenseRetriever.load(folder / "retrievers" / name, recipe.runtime, other)

        reranker = cache(lambda name: load_reranker(folder / "rerankers" / name, recipe.runtime))
        ranked = own if other is None else other
        retrievers = {name: retriever(name) for name in recipe.dense}
        for name, entry in recipe.lexical.items():
            saved = folder / "lexical" / name  # Format 1 has none.
            retrievers[name] = (
                LexicalRetriever.load(entry.settings, saved)
                if other is None and saved.is_dir()
                else LexicalRetriever.fit(entry.settings, ranked)
            )
        subjects = schema.text_table(read_json(folder / "subjects.json"), COLUMNS)
        return cls(recipe, ranked, retrievers, reranker, subjects, examples, set(seen))

    @classmethod
    def untrained(cls, bank: Table) -> Self:
        """The default retrievers as pretrained, evenly weighted: for a bank with no labels yet."""
        misconceptions = read_bank(_source(bank))
        from whywrong.backends.loading import load_model
        from whywrong.retrieval.dense import DenseRetriever

        params = read_params("", Params, presets.BASE)
        weight = 1 / (len(params.retrievers) + len(params.lexical))
        recipe = Recipe(
            runtime=params.runtime,
            depth=params.retrieval.depth,
            subject_model="",
            dense=dict.fromkeys(params.retrievers, weight),
            lexical={
                name: FittedLexical(weight=weight, settings=entry)
                for name, entry in params.lexical.items()
            },
            steps=[],
            calibration=None,
        )
        retrievers: dict[str, Retriever] = {
            name: LexicalRetriever.fit(entry, misconceptions)
            for name, entry in params.lexical.items()
        }
        for name, settings in params.retrievers.items():
            retrievers[name] = retriever = DenseRetriever.of(
                load_model(settings.model, params.runtime), settings
            )
            retriever.index_bank(misconceptions)
        no_rerankers: dict[str, Reranker] = {}
        examples = schema.text_table([], ["question", "correct", "wrong", "name"])
        return cls(
            recipe,
            misconceptions,
            retrievers,
            no_rerankers.__getitem__,
            read_subjects(None),
            examples,
            set(),
        )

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
        parts = {
            name: search(retriever, rows, self.bank, self._recipe.depth)
            for name, retriever in self._retrievers.items()
        }
        recipe, seen = self._recipe, self._seen
        rankings = combine(parts, recipe.weights)
        rankings = rerank(recipe.steps, self._reranker, rows, self.bank, seen, rankings)
        return recipe.calibration.apply(rankings, rows, seen) if recipe.calibration else rankings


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
