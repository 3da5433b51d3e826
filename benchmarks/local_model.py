"""The local model's scores, pooled over the validation rows of projects that have been run.

    python benchmarks/local_model.py PROJECT... [--against PROJECT...]

Each project is one fold. Those after --against are the same folds without the generations, and
the gain is given for the rows whose label the generations targeted, and for the others.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from whywrong.data.metrics import first_guesses, precisions
from whywrong.data.queries import rationale_free, with_labels
from whywrong.data.rankings import Rankings, stack
from whywrong.data.sampling import capped
from whywrong.data.schema import constructs, records
from whywrong.evaluation.leaderboard import paired_interval
from whywrong.evaluation.tables import markdown_table
from whywrong.project.params import read_params
from whywrong.reranking.steps import FINAL, START, in_order


def validation(project, rationales):
    train, labelled, queries, bank = (
        pd.read_parquet(project / f"data/{name}.parquet")
        for name in (
            "split/train",
            "split/validation",
            "explained/queries",
            "tables/misconceptions",
        )
    )
    rows = with_labels(queries, labelled)
    rows = rows.drop_duplicates(["question_id", "option"]) if rationales else rationale_free(rows)
    writing = read_params(project / "params.yaml").writing
    targets = [entry["id"] for entry in capped(records(bank), writing.limit, writing.seed)]
    return rows.assign(seen=rows["label"].isin(train["label"]), target=rows["label"].isin(targets))


def pooled(projects, name, rationales=False):
    """The rows, each with its label's rank and its share of MAP@25, and their rankings."""
    path = "calibrated" if name == FINAL else f"rankings/{name}"
    tables, parts = [validation(project, rationales) for project in projects], []
    for project, rows in zip(projects, tables, strict=True):
        retrieved = project / f"data/retrieved/{name}/queries.parquet"
        found = Rankings.read(retrieved if retrieved.exists() else project / f"data/{path}.parquet")
        parts.append(found.select(rows["id"]))
    rows, rankings = pd.concat(tables, ignore_index=True), stack(parts)
    ranks = rankings.ranks(rows)
    return rows.assign(rank=ranks, score=precisions(ranks)), rankings


def with_interval(values, rows, sign=""):
    low, high = paired_interval(values.to_numpy(), np.array(constructs(rows)))
    return f"{values.mean():{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def parts_table(projects, rationales):
    params = read_params(projects[0] / "params.yaml")
    later = [*in_order(params.steps), FINAL]
    lines = [["Part", "MAP@25", "Unseen", "Top-1", "Recall@64", "Same first guess", "Gain"]]
    before = None
    for name in (*params.retrievers, *params.lexical, START, *later):
        rows, rankings = pooled(projects, name, rationales)
        guesses, score = first_guesses(rankings, rows), rows["score"]
        shares = score[~rows["seen"]].mean(), guesses["top1"], (rows["rank"] <= 64).mean()
        cells = [with_interval(score, rows), *(f"{share:.3f}" for share in shares)]
        gain = with_interval(score - before, rows, "+") if name in later else ""
        lines.append([name, *cells, f"{guesses['same_first_guess']:.0%}", gain])
        before = score
    return f"{len(rows)} rows {'with' if rationales else 'without'} rationales\n" + markdown_table(
        lines
    )


def gains_table(projects, against):
    (rows, _), (others, _) = pooled(projects, FINAL), pooled(against, FINAL)
    others = others.set_index(["question_id", "option"])["score"].rename("before")
    rows = rows.join(others, on=["question_id", "option"])
    lines = [["Labels", "Rows", "Without", "With", "Gain"]]
    groups = {"Targeted": rows[rows["target"]], "Others": rows[~rows["target"]], "All": rows}
    for name, group in groups.items():
        if len(group):
            means = (f"{group[key].mean():.3f}" for key in ("before", "score"))
            gain = with_interval(group["score"] - group["before"], group, "+")
            lines.append([name, str(len(group)), *means, gain])
    return markdown_table(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--against", type=Path, nargs="+")
    given = parser.parse_args()
    if given.against:
        print(gains_table(given.projects, given.against))
    else:
        print(*(parts_table(given.projects, shown) for shown in (False, True)), sep="\n\n")


if __name__ == "__main__":
    main()
