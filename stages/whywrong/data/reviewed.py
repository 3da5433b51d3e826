"""Join people's verdicts to the training questions."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from whywrong.data import schema
from whywrong.data.reading.questions import Questions
from whywrong.data.verdicts import NONE, Verdict, answer_key, question_key, report


def with_verdicts(
    train: Questions, verdicts: Mapping[str, Verdict], names: Mapping[str, str]
) -> pd.DataFrame:
    """A verdict on a training row takes the place of its label. Any other is a further row."""
    if not verdicts:
        return train.rows
    rows, changes, joined = schema.records(train.rows), [], set()
    for row, (record, _) in zip(rows, train.places, strict=True):
        if verdict := verdicts.get(answer_key(row)):
            if row["label"] and names[row["label"]] != names[verdict.label]:
                changes.append(
                    f"{verdict.place} says {names[verdict.label]!r}, "
                    f"where {record.source}, row {record.number} says {names[row['label']]!r}"
                )
            row["label"] = "" if verdict.label == NONE else verdict.label
            joined.add(verdict.key)
    report("these verdicts conflict with training labels, and replace them", changes)

    options = Counter[str]()
    for key, verdict in sorted(verdicts.items()):
        if key not in joined and verdict.label != NONE:
            question = (
                f"reviewed-{question_key(verdict.row)[:12]}"  # Files may number theirs alike.
            )
            options[question] += 1
            ids = {"question_id": question, "option": str(options[question])}
            rows.append(verdict.row | ids | {"id": f"{question}_{options[question]}"})
    return schema.distractors(rows)
