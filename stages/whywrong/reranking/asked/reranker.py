"""Ask a model about each question's wrong answers, from the whole bank or from windows."""

import logging
from collections.abc import Collection
from itertools import chain

import numpy as np
import pandas as pd

from whywrong.backends.configs import read_config
from whywrong.data.rankings import Rankings
from whywrong.data.schema import Row, names_by_id, records
from whywrong.errors import InputError
from whywrong.llm.bundles import Bundler, Estimate, TooLong
from whywrong.llm.client import Client
from whywrong.llm.entries import one_line
from whywrong.llm.settings import DEFAULT_CONTEXT, LEAST_CONTEXT, Ranker, ServerSettings
from whywrong.reranking.asked.examples import Examples
from whywrong.reranking.asked.prompts import Item, Prompts
from whywrong.reranking.asked.questions import Question, by_question
from whywrong.reranking.asked.replies import Opinion
from whywrong.reranking.asked.scores import as_scores, mean_opinion
from whywrong.reranking.asked.settings import AskedSettings
from whywrong.reranking.asked.sliding import SlidingWindow, in_each_order, interleaved
from whywrong.reranking.steps import Scoring
from whywrong.reranking.windows import picked, window

_BLOCK_QUESTIONS = 64  # For so many at a time, the likeness to every example is held.

log = logging.getLogger(__name__)


class AskedReranker:
    """Serves one caller. With `estimate` it sends nothing, and adds up what it would send."""

    def __init__(
        self, client: Client, role: Ranker, examples: Examples, estimate: Estimate | None = None
    ) -> None:
        self._client, self._role, self._examples = client, role, examples
        self._estimate = estimate
        self._context = role.context or _own_context(client, role)

    def score(
        self,
        step: Scoring,
        rows: pd.DataFrame,
        bank: pd.DataFrame,
        seen: Collection[str],
        incoming: Rankings,
    ) -> tuple[Rankings, list[Opinion | None]]:
        """Scores for the whole ranking, and each row's opinion, or None where there is none."""
        settings = step.ask or AskedSettings()
        incoming, queries = incoming.select(rows["id"]), records(rows)
        leaders, name_of = window(incoming, 1, step.last), names_by_id(bank)
        chosen = zip(leaders.misconceptions, picked(leaders, step.pick, seen), strict=True)
        windows = [[name_of[key] for key in keys[mask]] for keys, mask in chosen]
        while True:
            try:
                found = self._opinions(step, settings, queries, sorted({*bank["name"]}), windows)
                break
            except TooLong as refused:
                self._shrink(refused)
        failed = found.count(None) if self._estimate is None else 0
        share = f"{failed:,} of {len(found):,} wrong answers"
        cause = f"{self._role.model} gave no usable reply for {share}"
        if 2 * failed > len(found):
            raise InputError(
                f"{cause}. It must reply in JSON, and hold a question with room for thought. "
                "To try batch files afresh, take the failed replies out of their folder"
            )
        if failed:
            log.warning(f"{cause}, which keep their order")
        return as_scores(incoming, found, bank), found

    def _shrink(self, refused: TooLong) -> None:
        """With no exact limit, by halves, so that every run ends on the same context."""
        self._context = refused.tokens if refused.exact else self._context // 2
        while self._context > refused.tokens:
            self._context //= 2
        if self._context < LEAST_CONTEXT:
            raise InputError(f"{self._role.model} holds under {LEAST_CONTEXT:,} tokens, too few")
        log.warning(
            f"{self._role.model} cannot hold these requests, so its context is taken to be "
            f"{self._context:,} tokens. --context or roles.ranker.context states it in advance"
        )

    def _opinions(
        self,
        step: Scoring,
        settings: AskedSettings,
        rows: list[Row],
        names: list[str],
        windows: list[list[str]],
    ) -> list[Opinion | None]:
        questions = by_question(rows, settings.query)
        answers = self._from_bank(step, settings, questions, names) if settings.whole_bank else None
        if answers is None:
            answers = self._from_windows(step, settings, questions, rows, windows)
        by_row: list[list[Opinion]] = [[] for _ in rows]
        for question, opinions in answers:
            for row, opinion in zip(question.rows, opinions or [], strict=False):
                by_row[row].append(opinion)
        return [mean_opinion(opinions) if opinions else None for opinions in by_row]

    def _from_bank(
        self, step: Scoring, settings: AskedSettings, questions: list[Question], names: list[str]
    ) -> list[tuple[Question, list[Opinion] | None]] | None:
        """None if the bank does not fit."""
        banks = in_each_order(step, names)
        prompts = Prompts(settings, self._role.sampling, self._context, banks)
        if not prompts.has_room:
            return None
        items = [Item(question, order) for order in range(len(banks)) for question in questions]
        items = [item for item in items if item.tokens <= prompts.room]
        return list(zip((item.question for item in items), self._ask(prompts, items), strict=True))

    def _from_windows(
        self,
        step: Scoring,
        settings: AskedSettings,
        questions: list[Question],
        rows: list[Row],
        windows: list[list[str]],
    ) -> list[tuple[Question, list[Opinion] | None]]:
        with_examples = bool(settings.examples and self._examples)
        prompts = Prompts(settings, self._role.sampling, self._context, (), with_examples)
        blocks = range(0, len(questions), _BLOCK_QUESTIONS)
        candidates = chain.from_iterable(
            self._candidates(settings, questions[at : at + _BLOCK_QUESTIONS], rows, windows)
            for at in blocks
        )
        orders = range(len(in_each_order(step, [])))
        slides = [
            SlidingWindow(question, order, lines)
            for question, lines in zip(questions, candidates, strict=True)
            if Item(question, 0).tokens <= prompts.room // 2  # Or it would take many windows.
            for order in orders
        ]
        while going := [slide for slide in slides if slide.waiting]:
            items = [slide.next_item(step, prompts.room) for slide in going]
            for slide, opinions in zip(going, self._ask(prompts, items), strict=True):
                slide.record(opinions)
        return [(slide.question, slide.opinions) for slide in slides]

    def _candidates(
        self,
        settings: AskedSettings,
        questions: list[Question],
        rows: list[Row],
        windows: list[list[str]],
    ) -> list[dict[str, str]]:
        """For each question, the text of each candidate in its wrong answers' windows."""
        pools = [interleaved([windows[row] for row in each.rows]) for each in questions]
        if not (settings.examples and self._examples):
            return [{name: one_line(name) for name in pool} for pool in pools]
        likeness = self._examples.likeness([rows[row] for each in questions for row in each.rows])
        starts = np.cumsum([0, *(len(each.rows) for each in questions[:-1])])
        return [
            {name: self._examples.lines(name, closest, settings.examples) for name in pool}
            for pool, closest in zip(pools, np.maximum.reduceat(likeness, starts), strict=True)
        ]

    def _ask(self, prompts: Prompts, items: list[Item]) -> list[list[Opinion] | None]:
        bundler = Bundler(self._client, self._role, prompts)
        if self._estimate is None:
            return bundler.ask(items, "Ranking")
        return bundler.estimate(items, self._estimate)


def _own_context(client: Client, role: Ranker) -> int:
    engine = client.settings.engines[role.engine_name]
    if isinstance(engine, ServerSettings):
        return DEFAULT_CONTEXT
    stated = getattr(engine, "options", {}).get("max_model_len")
    return int(stated or read_config(role.model).get("max_position_embeddings", DEFAULT_CONTEXT))
