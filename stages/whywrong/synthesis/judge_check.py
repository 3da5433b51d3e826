"""Measure the judge: does it score real rows higher with their own label than with another?"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from whywrong.data.rankings import Array
from whywrong.data.sampling import capped, stable_hash
from whywrong.data.schema import Row, names_by_id, records
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.synthesis.judging import Case, score_cases
from whywrong.synthesis.settings import Judging


def measure_judge(
    client: Client,
    role: Role,
    settings: Judging,
    real: pd.DataFrame,
    bank: pd.DataFrame,
    count: int,
) -> dict[str, float | None]:
    """A swapped label is any other row's, and a sibling's is another wrong answer's to the same
    question. An AUC of 0.5 is a coin toss.
    """
    name_of = names_by_id(bank)
    in_question = defaultdict(set)
    for row in records(real):
        in_question[row["question_id"]].add(name_of[row["label"]])
    used = {name_of[label] for label in real["label"]}
    rows = capped(records(real), count if len(used) > 1 else 0)
    paired = [at for at, row in enumerate(rows) if len(in_question[row["question_id"]]) > 1]

    def relabelled(row: Row, names: Iterable[str]) -> Case:
        own = name_of[row["label"]]
        others = (name for name in names if name != own)
        return Case.of(row, min(others, key=lambda name: stable_hash(row["id"], name)), own)

    cases = [
        *(Case.of(row, name_of[row["label"]], name_of[row["label"]]) for row in rows),
        *(relabelled(row, used) for row in rows),
        *(relabelled(rows[at], in_question[rows[at]["question_id"]]) for at in paired),
    ]
    # Shuffled, so that neither a request nor a place in it holds only true labels.
    shuffled = sorted(cases, key=stable_hash)
    score_of = dict(zip(shuffled, score_cases(client, role, settings, shuffled), strict=True))
    # An unusable verdict rejects its row, so here it is the lowest score.
    scores = np.array([-1 if score_of[case] is None else score_of[case] for case in cases])
    true, swapped, sibling = np.split(scores, [len(rows), 2 * len(rows)])
    return {
        "rows": len(rows),
        "auc": _auc(true, swapped),
        "real_accepted": _mean(true > settings.threshold),
        "swapped_accepted": _mean(swapped > settings.threshold),
        "sibling_rows": len(paired),
        "sibling_auc": _auc(true[paired], sibling),
        "sibling_accepted": _mean(sibling > settings.threshold),
    }


def _auc(true: Array, false: Array) -> float | None:
    return _mean((np.sign(true[:, None] - false) + 1) / 2)


def _mean(values: Array) -> float | None:
    return round(float(values.mean()), 3) if values.size else None
