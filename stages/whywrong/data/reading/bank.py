"""Read the bank of misconceptions."""

from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.reading.tables import Source, read_table


def read_bank(source: Source, explanations: Path | None = None) -> pd.DataFrame:
    """Explanations come from their own file or from an Explanation column of the bank."""
    table = read_table(source, ["MisconceptionId", "MisconceptionName"], ["Explanation"])
    rows = {}
    for key, record in table.by_id("MisconceptionId").items():
        if len(key.split()) > 1:
            raise record.error(f"MisconceptionId {key!r} holds a space, which separates ranked ids")
        name = " ".join(record.filled("MisconceptionName").split())
        rows[key] = {"id": key, "name": name, "explanation": record["Explanation"]}
    if not rows:
        raise table.header.error("there is no misconception below the header")
    if explanations:
        written = read_table(explanations, ["MisconceptionId", "Explanation"])
        for key, record in written.by_id("MisconceptionId").items():
            if key not in rows:
                raise record.error(f"MisconceptionId {key} is not in the bank")
            rows[key]["explanation"] = record["Explanation"] or rows[key]["explanation"]
    return schema.misconceptions(rows.values())
