"""The retrievers and rerankers of a model, set to rank its own bank or another."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from whywrong.backends.settings import SMALL_ENCODER, Runtime
from whywrong.data.rankings import Rankings, top_positions
from whywrong.data.schema import distractors
from whywrong.errors import InputError
from whywrong.reranking.interface import Reranker
from whywrong.reranking.loading import load_reranker
from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings
from whywrong.retrieval.search import Search, search
from whywrong.retrieval.settings import Encoding
from whywrong.retrieval.transfer import TransferRetriever, trust
from whywrong.tagging.model_folder import LEXICAL_EXAMPLES, Recipe

_FAMILIAR = 0.5  # The share of a bank's names that the model knows, at least.
_LEXICAL_SHARE = 0.15  # In an unfamiliar bank, where a lexical retriever has no examples.
_TRANSFER = "by way of the own bank"  # No retriever can have this name.


@dataclass(frozen=True)
class LocalModel:
    recipe: Recipe
    bank: pd.DataFrame
    retrievers: Mapping[str, Any]
    rerankers: Mapping[str, Reranker] = field(default_factory=dict)
    seen: frozenset[str] = frozenset()

    @classmethod
    def load(cls, folder: Path, recipe: Recipe, bank: pd.DataFrame, seen: frozenset[str]) -> Self:
        try:
            rerankers = {
                name: load_reranker(folder / "rerankers" / name, recipe.runtime, record=record)
                for name, record in recipe.rerankers.items()
            }
        except InputError as error:
            raise InputError(f"cannot open a reranker of {folder}: {error}") from None
        retrievers: dict[str, Any] = {
            name: LexicalRetriever.load(settings, folder / "lexical" / name)
            for name, settings in recipe.lexical.items()
        }
        for name, encoding in recipe.dense.items():
            # Importing torch takes seconds, so it waits until the files are known to be good.
            from whywrong.retrieval.dense import DenseRetriever

            saved = folder / "retrievers" / name
            retrievers[name] = DenseRetriever.load(saved, encoding, recipe.runtime)
        return cls(recipe, bank, retrievers, rerankers, seen)

    @classmethod
    def untrained(cls, bank: pd.DataFrame) -> Self:
        from whywrong.backends.loading import load_model
        from whywrong.retrieval.dense import DenseRetriever

        weights = {"dense": 0.5, "tfidf": 0.5}
        recipe = Recipe(
            weights=weights,
            runtime=Runtime(),
            depth=Search().depth,
            dense={"dense": Encoding()},
            lexical={"tfidf": LexicalSettings()},
        )
        dense = DenseRetriever.of(load_model(SMALL_ENCODER, recipe.runtime), Encoding())
        dense.index_bank(bank)
        return cls(
            recipe, bank, {"dense": dense, "tfidf": LexicalRetriever.fit(LexicalSettings(), bank)}
        )

    def rank(self, rows: pd.DataFrame) -> Rankings:
        """Before calibration."""
        retrieved = {
            name: search(retriever, rows, self.bank, self.recipe.depth)
            for name, retriever in self.retrievers.items()
        }
        return self.recipe.local_with(self.rerankers, rows, retrieved, self.bank, self.seen)

    def closest(self, text: str, count: int) -> list[str]:
        """The ids closest to a description: in meaning, or in wording with no dense retriever."""
        if names := list(self.recipe.dense):
            cosines = [self.retrievers[name].similarities_of(text) for name in names]
        else:
            row = distractors([{"question": text}])
            cosines = [self.retrievers[name].similarities(row)[0] for name in self.recipe.lexical]
        return list(self.bank["id"].iloc[top_positions(np.sum(cosines, axis=0), count)])

    def for_bank(self, bank: pd.DataFrame, folder: Path) -> Self:
        """Misconceptions are known by name, since an id means nothing from one bank to another."""
        retrievers = {name: self.retrievers[name].for_bank(bank) for name in self.recipe.dense}
        for name, settings in self.recipe.lexical.items():
            path = folder / "lexical" / name / LEXICAL_EXAMPLES
            examples = pd.read_parquet(path) if path.is_file() else None
            retrievers[name] = LexicalRetriever.fit(settings, bank, examples)
        seen_names = self.bank["name"][self.bank["id"].isin(self.seen)]
        seen = frozenset(bank["id"][bank["name"].isin(seen_names)])
        moved = replace(self, bank=bank, retrievers=retrievers, seen=seen)
        is_familiar = bank["name"].isin(self.bank["name"]).mean() >= _FAMILIAR
        return moved if is_familiar else moved._guided_by(self)

    def _guided_by(self, own: Self) -> Self:
        """Nothing fitted on tune holds in an unfamiliar bank, so these weights are fixed."""
        recipe, retrievers = self.recipe, dict(self.retrievers)
        weights = {name: _LEXICAL_SHARE / len(recipe.lexical) for name in recipe.lexical}
        weights |= {name: (1 - _LEXICAL_SHARE) / len(recipe.dense) for name in recipe.dense}
        if recipe.dense:
            vectors = (
                np.hstack([model.retrievers[name].index for name in recipe.dense])
                for model in (own, self)
            )
            retrievers[_TRANSFER] = TransferRetriever(own.rank, [*own.bank["id"]], *vectors)
            share = trust(len(own.bank))
            weights = {name: (1 - share) * weight for name, weight in weights.items()}
            weights[_TRANSFER] = share
        changes = {
            "weights": weights,
            "weights_no_rationale": None,
            "steps": [
                step
                for step in recipe.steps
                if not any(self.rerankers[name].needs_examples for name in step.models)
            ],
            "calibration": recipe.calibration and recipe.calibration.unproven(),
        }
        return replace(self, recipe=recipe.model_copy(update=changes), retrievers=retrievers)
