"""What a model is shown of a wrong answer. The label is never part of it."""

from string import Template
from typing import Annotated, Literal

import pandas as pd

from whywrong.data.contrast import contrast
from whywrong.data.notes import is_too_long, without_its_middle
from whywrong.data.rankings import Array
from whywrong.data.schema import Row
from whywrong.data.text import plain
from whywrong.settings import Mark, Settings, placeholders

_FIELDS = ("topic", "question", "correct", "wrong", "contrast", "rationale")
_NO_RATIONALE = {"rationale": "", "summary": "", "other_rationales": ""}
_COPY = " without its rationale"  # Ends the id of a row's copy.
_LEAST_ROWS = 20


class QueryView(Settings):
    subjects: Literal["none", "own", "parents"] = "own"
    """none, own, or parents as well."""
    rationale: Literal["none", "short", "long", "all"] = "short"
    """none, short, long or all."""
    latex: Literal["plain", "keep"] = "plain"
    """plain rewrites LaTeX as plain maths; keep leaves it."""
    contrast: bool = False
    """true adds words for how the wrong answer differs from the right one."""
    lines: Annotated[list[Annotated[str, placeholders(*_FIELDS)]], Mark.UNLISTED] = [
        "$topic",
        "$question",
        "Correct: $correct",
        "Wrong: $wrong",
        "$contrast",
        "$rationale",
    ]
    """The query's text. A line that comes out empty is left out."""
    topic_separator: Annotated[str, Mark.UNLISTED] = " > "
    shorten: Annotated[list[Literal["rationale", "question", "topic"]], Mark.UNLISTED] = [
        "rationale",
        "question",
        "topic",
    ]
    """The fields that give way, in this order, when a query is too long. The answers never do."""

    def fields(self, row: Row) -> Row:
        subjects = {
            "none": [],
            "own": [row["subject"]],
            "parents": [row["parents"], row["subject"]],
        }
        rationales = {
            "none": "",
            "short": row["summary"] or row["rationale"],
            "long": row["rationale"] or row["summary"],
        }
        rationales["all"] = f"{rationales['long']}\n{row['other_rationales']}".strip()
        fields = {
            "topic": self.topic_separator.join(
                filter(None, [*subjects[self.subjects], row["construct"]])
            ),
            "question": row["question"],
            "correct": row["correct"],
            "wrong": row["wrong"],
            "rationale": rationales[self.rationale],
        }
        fields = {name: self.clean(text) for name, text in fields.items()}
        compared = (plain(row[name]) for name in ("question", "correct", "wrong"))
        fields["contrast"] = contrast(*compared) if self.contrast else ""
        long = (name for name in ("correct", "wrong") if is_too_long(row[name]))
        return fields | {name: without_its_middle(fields[name]) for name in long}

    def clean(self, text: str) -> str:
        return plain(text) if self.latex == "plain" else text

    def text(self, fields: Row, separator: str = "") -> str:
        """`separator` goes before the first line that shows the wrong answer."""
        lines = [Template(line).substitute(fields) for line in self.lines]
        if separator:
            wrong = ("wrong" in Template(line).get_identifiers() for line in self.lines)
            lines.insert(
                next((at for at, shown in enumerate(wrong) if shown), len(lines)), separator
            )
        return "\n".join(filter(None, lines))


def without_rationale(row: Row) -> Row:
    return row | _NO_RATIONALE


def has_rationale(rows: pd.DataFrame) -> Array:
    return (rows[list(_NO_RATIONALE)] != "").any(axis=1).to_numpy()


def rationales_withheld(queries: pd.DataFrame, how: bool | Literal["only"]) -> pd.DataFrame:
    """Each labelled row that has a rationale, also or only without it."""
    chosen = has_rationale(queries) & (queries["split"] != "test") & bool(how)
    bare = queries[chosen].assign(**_NO_RATIONALE)
    if how == "only":
        return pd.concat([queries[~chosen], bare]).sort_index()
    return pd.concat([queries, bare.assign(id=bare["id"] + _COPY)], ignore_index=True)


def with_labels(queries: pd.DataFrame, labelled: pd.DataFrame) -> pd.DataFrame:
    """The queries that are these labelled rows or their copies."""
    labels = queries["id"].str.removesuffix(_COPY).map(labelled.set_index("id")["label"])
    return queries.assign(label=labels)[labels.notna()]


def rationale_free(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~has_rationale(rows)]


def by_rationale(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows with a rationale, and those without. All stand in for a group too small to fit."""
    groups = rows[has_rationale(rows)], rationale_free(rows)
    return [group if len(group) >= _LEAST_ROWS else rows for group in groups]
