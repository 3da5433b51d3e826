"""Write the report: one page that opens offline."""

from _stage import run

import pandas as pd

from _folds import folds
from whywrong.data.rankings import Rankings
from whywrong.evaluation.report import render_report
from whywrong.files import read_json, write_text
from whywrong.reranking.steps import FINAL


def main() -> None:
    summary = read_json("metrics/summary.json")
    split = "tune" if folds().applies else summary["split"]
    page = render_report(
        summary,
        read_json("metrics/steps.json"),
        Rankings.read(f"data/{FINAL}.parquet"),
        pd.read_parquet(f"data/split/{split}.parquet"),
        folds().seen(pd.read_parquet("data/split/train.parquet")),
        pd.read_parquet("data/tables/misconceptions.parquet"),
    )
    write_text("metrics/report.html", page)


if __name__ == "__main__":
    run(main)
