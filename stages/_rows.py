"""The held-out rows, as the stages that fit weights and calibration read them."""

import pandas as pd

from whywrong.data.queries import with_labels


def queries_and_tune() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every query, and the tune rows among them with their labels and rationale-free copies."""
    queries = pd.read_parquet("data/explained/queries.parquet")
    return queries, with_labels(queries, pd.read_parquet("data/split/tune.parquet"))
