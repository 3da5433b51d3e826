"""A trained model beside the untrained one, on labelled questions and the bank that they use.

python benchmarks/other_bank.py MODEL BANK QUESTIONS
"""

import sys

from whywrong import Diagnoser
from whywrong.data.metrics import first_guesses
from whywrong.evaluation.tables import markdown_table
from whywrong.fusion.calibration import PRECISION
from whywrong.tagging.inputs import read_answers


def main():
    model, bank, questions = sys.argv[1:]
    rows = read_answers(questions, None, None).rows
    lines = [["Model", "Rows", "Top-1", "Top-3", "Need no review"]]
    both = {"Untrained": Diagnoser.untrained(bank), "Trained": Diagnoser.load(model, bank)}
    for name, diagnoser in both.items():
        tags = diagnoser.tags(rows)
        found = first_guesses(tags.rankings, rows)
        cells = (
            "{:.3f} ({:.3f} to {:.3f})".format(*(found[top + end] for end in ("", "_low", "_high")))
            for top in ("top1", "top3")
        )
        lines.append([name, str(len(rows)), *cells, str(tags.sure(rows, PRECISION).sum())])
    print(markdown_table(lines))


if __name__ == "__main__":
    main()
