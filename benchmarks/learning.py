"""A simulated reviewer: how often is the first guess right, against the number of verdicts so far?

    python benchmarks/learning.py PROJECT... [--strong FOLDER MODEL]

Each project is one fold that has been run. The reviewer takes its validation questions in a random
order, and gives each wrong answer its true label. With --strong, batch files are exchanged under
FOLDER: run this again after answering them, until it prints its last table.
"""

import argparse
import os
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from local_model import with_interval
from whywrong import Diagnoser, Llm, Unanswered
from whywrong.data.metrics import precisions
from whywrong.data.sampling import stable_hash
from whywrong.data.schema import records
from whywrong.data.verdicts import Verdict, answer_key
from whywrong.evaluation.tables import markdown_table
from whywrong.tagging.labels import Labels

ORDERS = 5
BANDS = [0, 50, 150, 300, 500, 750]
HEADINGS = {
    "question": "QuestionText",
    "correct": "CorrectAnswerText",
    "wrong": "WrongAnswerText",
    "label": "MisconceptionId",
}


def split(project, name):
    rows = pd.read_parquet(project / f"data/split/{name}.parquet")
    return rows.assign(rationale="", summary="", other_rationales="")


def bank_of(project):
    return pd.read_parquet(project / "data/tables/misconceptions.parquet")[["id", "name"]]


def as_file(rows):
    return rows[list(HEADINGS)].rename(columns=HEADINGS)


def reviewed(rows, diagnoser):
    """Each row once for each order, as it stood just before its own verdict."""
    tags, found = diagnoser.tags(rows), []
    for seed in range(ORDERS):
        labels = Labels(diagnoser.bank)
        order = sorted(
            enumerate(records(rows)), key=lambda pair: stable_hash(seed, pair[1]["question_id"])
        )
        for count, (at, row) in enumerate(order):
            remarks = tags.remarks and [tags.remarks[at]]
            own = replace(tags, rankings=tags.rankings.select([row["id"]]), remarks=remarks)
            [(before, _)], [(after, chance)] = (
                each.leaders(0, 1) for each in (own, labels.apply([row], own))
            )
            right = {"without": before == row["label"], "with": after == row["label"]}
            found.append(row | right | {"verdicts": count, "chance": chance})
            labels.update({answer_key(row): [Verdict(answer_key(row), row, "", count)]})
    return pd.DataFrame(found).astype({"without": float, "with": float})


def print_curve(title, table):
    lines = [["Verdicts so far", "Without", "With", "Gain", "Mean probability"]]
    for band, rows in table.groupby(pd.cut(table["verdicts"], BANDS, right=False), observed=True):
        means = [f"{rows[name].mean():.3f}" for name in ("without", "with", "chance")]
        gain = with_interval(rows["with"] - rows["without"], rows, "+")
        lines.append([f"{band.left} to {rows['verdicts'].max()}", *means[:2], gain, means[2]])
    sure = table[table["chance"] >= 0.8]
    print(f"{title}\n{markdown_table(lines)}", end="")
    print(
        f"{len(sure) / len(table):.1%} reach 0.8, and {sure['with'].mean():.1%} are right there\n"
    )


def print_comparison(title, tables):
    """Each table has a column of ranks for each setting, of which the first is the baseline."""
    rows = pd.concat(tables, ignore_index=True)
    ranks = rows.filter(like="rank: ")
    lines = [["Setting", "Top-1", "Gain", "MAP@25"]]
    for name, own in ranks.items():
        gain = with_interval((own == 1).astype(float) - (ranks.iloc[:, 0] == 1), rows, "+")
        score = precisions(own.to_numpy()).mean()
        lines.append(
            [name.removeprefix("rank: "), f"{(own == 1).mean():.3f}", gain, f"{score:.3f}"]
        )
    print(f"{title}, {len(rows)} rows\n{markdown_table(lines)}")


def training_rows_as_labels(project):
    rows, bank = split(project, "validation"), bank_of(project)
    taught = Diagnoser.untrained(bank, labels=as_file(split(project, "train")))
    tags = {"rank: no labels": taught.model_tags(rows), "rank: labels": taught.tags(rows)}
    return rows.assign(**{name: each.rankings.ranks(rows) for name, each in tags.items()})


def half_as_labels(project, llm):
    """As `tag --labels` asks: its second pass shows the strong model the other half as examples."""
    rows, bank = split(project, "validation"), bank_of(project)
    given = rows["question_id"].map(stable_hash) % 2 == 0
    taught = Diagnoser.untrained(bank, llm=llm, labels=as_file(rows[given]))
    rows = rows[~given]
    alone, shown = Diagnoser.untrained(bank, llm=llm).tags(rows), taught.model_tags(rows)
    tags = {
        "rank: no labels": alone,
        "rank: votes": taught.labels.apply(records(rows), alone),
        "rank: examples": shown,
        "rank: both": taught.labels.apply(records(rows), shown),
    }
    return rows.assign(**{name: each.rankings.ranks(rows) for name, each in tags.items()})


def strong(projects, folder, model):
    curves, halves = [], []
    for project in projects:
        llm = Llm(model, batch=Path(folder, project.name))
        with suppress(Unanswered):
            diagnoser = Diagnoser.untrained(bank_of(project), llm=llm)
            curves.append(reviewed(split(project, "validation"), diagnoser))
            halves.append(half_as_labels(project, llm))
    if len(halves) < len(projects):
        raise SystemExit(f"Answer the batch files under {folder}, and run this again.")
    print_curve("A strong model with a bank alone", pd.concat(curves))
    print_comparison("A strong model, with half of the questions as labels", halves)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--strong", nargs=2, metavar=("FOLDER", "MODEL"))
    given = parser.parse_args()
    if given.strong:
        with tempfile.TemporaryDirectory() as empty:  # So that only FOLDER's replies count.
            os.environ["WHYWRONG_CACHE"] = empty
            return strong(given.projects, *given.strong)
    for title, load in {
        "A trained model": lambda project: Diagnoser.load(project / "models/final"),
        "A bank alone": lambda project: Diagnoser.untrained(bank_of(project)),
    }.items():
        tables = [reviewed(split(each, "validation"), load(each)) for each in given.projects]
        print_curve(title, pd.concat(tables))
    tables = map(training_rows_as_labels, given.projects)
    print_comparison("A bank alone, with the train split as labels", tables)


if __name__ == "__main__":
    main()
