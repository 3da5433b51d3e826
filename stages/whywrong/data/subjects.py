"""Add each question's parent subjects from a subject tree."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from whywrong.data import schema
from whywrong.data.reading.columns import Layout
from whywrong.data.reading.tables import read_table

Nearest = Callable[[list[str], list[str]], list[int]]
"""For each text of the first list, the position of the closest text in the second."""

COLUMNS = ["id", "name", "parents"]


def read_subjects(path: Path | None) -> pd.DataFrame:
    """Each subject with its ancestors, leaving out a root that all of them share."""
    if path is None:
        return schema.text_table([], COLUMNS)
    nodes = read_table(path, Layout(["SubjectId", "Name", "ParentId"])).by_id("SubjectId")
    chains: dict[str, list[str]] = {}
    for key, record in nodes.items():
        chain = chains[key] = [key]
        while parent := nodes[chain[0]].id("ParentId"):
            if parent not in nodes:
                raise nodes[chain[0]].error(f"ParentId {parent} is no SubjectId of this file")
            if parent in chain:
                raise record.error(f"the parents of subject {key} form a loop")
            chain.insert(0, parent)
    skip = len({chain[0] for chain in chains.values() if len(chain) > 1}) == 1
    rows = [
        {
            "id": key,
            "name": nodes[key].filled("Name"),
            "parents": " > ".join(nodes[parent]["Name"] for parent in chain[skip:-1]),
        }
        for key, chain in chains.items()
    ]
    return schema.text_table(rows, COLUMNS)


def add_parents(rows: pd.DataFrame, subjects: pd.DataFrame, nearest: Nearest) -> pd.DataFrame:
    """Match on id, then on name, and only then by meaning: subjects can share a name."""
    if subjects.empty:
        return rows
    by_id = dict(zip(subjects["id"], subjects["parents"], strict=True))
    by_name = subjects.groupby(subjects["name"].str.casefold())["parents"].first().to_dict()
    names = rows["subject"].str.casefold()
    unknown = sorted(set(names[~rows["subject_id"].isin(by_id)]) - set(by_name) - {""})
    if unknown:
        closest = subjects["parents"].iloc[nearest(unknown, list(subjects["name"].str.casefold()))]
        by_name.update(zip(unknown, closest, strict=True))
    pairs = zip(rows["subject_id"], names, strict=True)
    parents = [by_id.get(key, by_name.get(name, "")) for key, name in pairs]
    return rows.assign(parents=pd.array(parents, dtype="str"))
