"""Score a step that asks `roles.ranker`."""

from _client import open_client
from _stage import params

import pandas as pd

from _folds import folds
from whywrong.data.rankings import Rankings
from whywrong.data.schema import names_by_id
from whywrong.llm.settings import Ranker
from whywrong.reranking.asked.examples import Examples
from whywrong.reranking.asked.reranker import AskedReranker
from whywrong.reranking.asked.spending import with_estimate
from whywrong.reranking.steps import Step


def ask_ranker(
    step: Step, rows: pd.DataFrame, bank: pd.DataFrame, train: pd.DataFrame, incoming: Rankings
) -> Rankings:
    def ask(rows: pd.DataFrame, fold: int | None) -> Rankings:
        known = folds().without(train, fold)
        examples = Examples(known.assign(name=known["label"].map(names_by_id(bank))))

        def score(reranker: AskedReranker) -> Rankings:
            return reranker.score(step, rows, bank, set(known["label"]), incoming)[0]

        return with_estimate(client, params("roles.ranker", Ranker), examples, score)

    with open_client() as client:
        return folds().rank(rows, ask)
