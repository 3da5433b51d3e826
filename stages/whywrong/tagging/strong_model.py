"""Finish a local ranking with a strong model's steps."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from whywrong.backends.settings import Runtime
from whywrong.data.rankings import Rankings
from whywrong.data.schema import names_by_id
from whywrong.folders import reply_store
from whywrong.fusion.cascade import Asking, Cascade
from whywrong.llm.bundles import Estimate
from whywrong.llm.client import Client
from whywrong.llm.settings import DEFAULT_CONTEXT, RANKER
from whywrong.reranking.asked.examples import Examples
from whywrong.reranking.asked.prompts import Prompts
from whywrong.reranking.asked.replies import Opinion
from whywrong.reranking.asked.reranker import AskedReranker
from whywrong.reranking.asked.settings import AskedSettings
from whywrong.reranking.asked.spending import estimate, with_estimate
from whywrong.reranking.interface import Reranker
from whywrong.reranking.steps import FittedStep
from whywrong.reranking.windows import score_window
from whywrong.tagging.llm import Llm
from whywrong.tagging.tags import Remark, Tags

HOSTED_STEPS = [
    FittedStep(name="search", last=100, ask=AskedSettings(whole_bank=True), weight=1),
    FittedStep(
        name="settle", last=8, ask=AskedSettings(examples=3, picks=6, questions=15), weight=1
    ),
]
"""Those of the hosted preset, for a model that has no such steps of its own."""

log = logging.getLogger(__name__)


class StrongModel:
    """Threads may share one, since each call opens a client of its own."""

    def __init__(
        self,
        llm: Llm,
        cascade: Cascade,
        rerankers: Mapping[str, Reranker],
        bank: pd.DataFrame,
        examples: pd.DataFrame,
        seen: Collection[str],
        folder: Path | None,
        own_bank: bool = True,
    ) -> None:
        """`own_bank` says whether the bank is nearly the one that the model was fitted on."""
        self._llm, self._store = llm, reply_store(folder)
        self._rerankers, self._bank, self._seen = rerankers, bank, seen
        llm.settings(self._store)  # It refuses a bad option.
        self._examples = Examples(examples[examples["name"].isin(bank["name"])])
        fitted = cascade.asking
        self._doubt = _doubt(fitted, llm, bank, own_bank)
        if fitted and not self._doubt:
            self._asking = fitted
        else:
            same = fitted and fitted.ranker.model == llm.name
            steps = _unfitted(fitted, bool(self._examples))
            self._asking = Asking(ranker=fitted.ranker if fitted and same else RANKER, steps=steps)
        self._role = llm.role(self._asking.ranker)
        self._cascade = cascade.model_copy(update={"asking": self._asking})

    def estimate(self, rows: pd.DataFrame, local: Rankings) -> Estimate:
        with self._client(replace(self._llm, submit=False)) as client:
            return estimate(client, self._role, self._examples, partial(self._tags, rows, local))[0]

    def tags(self, rows: pd.DataFrame, local: Rankings) -> Tags:
        with self._client(self._llm) as client:
            work = partial(self._tags, rows, local)
            found = with_estimate(client, self._role, self._examples, work)
        if not found.remarks:
            log.warning(
                f"{self._llm.name} did not help on this model's tune split, so is not asked"
            )
        elif self._doubt:
            message = f"The probabilities are {self._llm.name}'s own estimates: {self._doubt}."
            log.warning(message, extra={"prefix": ""})
        return found

    def _client(self, llm: Llm) -> Client:
        return Client(llm.settings(self._store), Runtime(), cap="--max-tokens")

    def _tags(self, rows: pd.DataFrame, local: Rankings, reranker: AskedReranker) -> Tags:
        passes: list[list[Opinion | None]] = []

        def score(step: FittedStep, rows: pd.DataFrame, incoming: Rankings) -> Rankings:
            given = rows, self._bank, self._seen, incoming
            if not step.ask:
                return score_window(step, self._rerankers.__getitem__, *given)
            scores, opinions = reranker.score(step, *given)
            passes.append(opinions)
            return scores

        rankings = self._cascade.finish(rows, local, score, self._seen)
        said = [list(filter(None, opinions)) for opinions in zip(*passes, strict=True)]
        # The first pass saw the most of the bank, and the last settled the order.
        remarks = [
            Remark(each[-1].error, each[0].proposal, len(each) < len(passes), True)
            if each
            else Remark(failed=True)
            for each in said
        ]
        if not self._asking.calibration:
            rankings = _own_estimates(rankings, said, self._bank)
        return Tags(rankings, self._asking.calibration, remarks or None)


def _doubt(fitted: Asking | None, llm: Llm, bank: pd.DataFrame, own_bank: bool) -> str:
    """Why the model's fitted weights and calibration do not hold here, if they do not."""
    if not fitted:
        return "no labels have calibrated them"
    if fitted.ranker.model != llm.name:
        return f"the model was calibrated with {fitted.ranker.model}"
    if not own_bank:
        return "the model was calibrated on another bank"
    names, asks = [list(bank["name"])], [step.ask for step in fitted.steps if step.ask]
    ways = [
        [role.reasoning]
        + [
            Prompts(ask, role.sampling, role.context or DEFAULT_CONTEXT, names).has_room
            for ask in asks
            if ask.whole_bank
        ]
        for role in (fitted.ranker, llm.role(fitted.ranker))
    ]
    return (
        "" if ways[0] == ways[1] else "the model was calibrated with another context or reasoning"
    )


def _unfitted(fitted: Asking | None, has_examples: bool) -> list[FittedStep]:
    """The first pass sets the order, and each later one counts as much as all before it."""
    first, *later = (step for step in (fitted.steps if fitted else HOSTED_STEPS) if step.ask)
    even = {"weight": 0.5, "incoming_weight": 0.5, "weight_no_rationale": None}
    return [
        first.model_copy(update={"weight": "replace", "weight_no_rationale": None}),
        *(
            step.model_copy(update=even)
            for step in later
            if has_examples or not (step.ask and step.ask.examples)
        ),
    ]


def _own_estimates(rankings: Rankings, said: list[list[Opinion]], bank: pd.DataFrame) -> Rankings:
    """The first guess gets the mean chance that the model gave it, and the others what is left.

    Fusion alone would give them the retrievers' total, even where the model thinks nothing fits.
    """
    name_of, log_probs = names_by_id(bank), rankings.log_probs.copy()
    for row, leader, opinions in zip(log_probs, rankings.misconceptions[:, 0], said, strict=True):
        if opinions:
            chances = [opinion.chances.get(name_of[leader], 0) for opinion in opinions]
            chance = np.clip(np.mean(chances), 0.001, 0.999)
            row += min(np.log(chance) - row[0], np.log(1 - chance) - np.logaddexp.reduce(row[1:]))
            row[0] = np.log(chance)
    return replace(rankings, log_probs=log_probs)
