"""The report: where the system does well, and where it goes wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from whywrong.data.cross_validation import Seen, has_seen_label
from whywrong.data.metrics import precisions
from whywrong.data.rankings import Rankings
from whywrong.data.schema import names_by_id
from whywrong.evaluation.curves import StepScores
from whywrong.evaluation.maths import with_maths

_LISTED = 12


def render_report(
    summary: Mapping[str, Any],
    steps: StepScores,
    rankings: Rankings,
    rows: pd.DataFrame,
    seen: Seen,
    bank: pd.DataFrame,
) -> str:
    rankings = rankings.select(rows["id"])
    ranks = rankings.ranks(rows)
    name_of = names_by_id(bank)
    rows = rows.assign(
        rank=ranks,
        precision=precisions(ranks),
        seen=has_seen_label(rows, seen),
        truth=rows["label"].map(name_of),
        guess=[name_of[key] for key in rankings.misconceptions[:, 0]],
        confidence=np.exp(rankings.log_probs[:, 0]),
    )
    misses = rows[rows["truth"] != rows["guess"]]
    worst = misses.sort_values(["rank", "confidence"], ascending=False).drop_duplicates(
        "question_id"
    )
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["maths"] = with_maths
    pages.filters["figure"] = lambda value: "–" if pd.isna(value) else f"{value:.3f}"
    return pages.get_template("report.html").render(
        summary=summary,
        steps=steps,
        subjects=_by_subject(rows).to_dict("records"),
        pairs=misses.value_counts(["truth", "guess"]).head(_LISTED).items(),
        misses=worst.head(_LISTED).to_dict("records"),
        depth=rankings.log_probs.shape[1],
    )


def _by_subject(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(
        subject=rows["subject"].replace("", "(none)"),
        seen=rows["precision"].where(rows["seen"]),
        unseen=rows["precision"].where(~rows["seen"]),
    )
    table = rows.groupby("subject").agg(
        rows=("id", "size"),
        map25=("precision", "mean"),
        seen=("seen", "mean"),
        unseen=("unseen", "mean"),
    )
    return table.sort_values("rows", ascending=False, kind="stable").reset_index()
