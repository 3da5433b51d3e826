"""The per-step scores as tables for `dvc plots`, and for people."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from whywrong.evaluation.metrics import GROUPS, RECALL_AT

StepScores = Mapping[str, Mapping[str, Any]]


def climb(steps: StepScores) -> pd.DataFrame:
    rows = [
        {"step": f"{number:02} {name}", "labels": group, "map25": scores["map25" + ending]}
        for number, (name, scores) in enumerate(steps.items(), 1)
        for group, ending in GROUPS.items()
    ]
    return pd.DataFrame(rows).dropna()


def recall_curves(steps: StepScores) -> pd.DataFrame:
    rows = [
        {"step": name, "labels": group, "k": k, "recall": scores[f"recall{k}{ending}"]}
        for name, scores in steps.items()
        for group, ending in GROUPS.items()
        for k in RECALL_AT
    ]
    return pd.DataFrame(rows).dropna()
