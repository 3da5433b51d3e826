"""Score every retriever and step. No other stage but the report reads the validation labels."""

import pandas as pd

from whywrong.corpus.rankings import Rankings
from whywrong.evaluation.metrics import HEADLINES, measure
from whywrong.evaluation.plots import climb, recall_curves
from whywrong.reranking.steps import START, Step, in_order
from whywrong.support.errors import run
from whywrong.support.files import read_json, write_json, write_text
from whywrong.support.params import read_params


def main() -> None:
    split = "tune" if read_params("split.full_fit", bool) else "validation"
    rows = pd.read_parquet(f"data/split/{split}.parquet")
    seen = set(pd.read_parquet("data/split/train.parquet")["label"])
    retrievers = read_json(f"models/weights/{START}.json")
    steps = in_order(read_params("steps", dict[str, Step]))

    def scores(path: str) -> dict[str, float | None]:
        return measure(Rankings.read(f"data/{path}.parquet"), rows, seen)

    table = {
        name: scores(f"retrieved/{name}/queries") | {"weight": weight}
        for name, weight in retrievers.items()
    }
    table[START] = scores(f"rankings/{START}")
    for name in steps:
        table[name] = scores(f"rankings/{name}") | {
            "weight": read_json(f"models/weights/{name}.json")[name],
            "map25_alone": scores(f"rankings/{name}.alone")["map25"],
        }
    final = table[[START, *steps][-1]]
    write_json(
        "metrics/summary.json",
        {key: final[key] for key in HEADLINES} | {"split": split, "rows": len(rows)},
    )
    write_json("metrics/steps.json", table)
    write_text("metrics/plots/climb.csv", climb(table).to_csv(index=False))
    write_text("metrics/plots/recall.csv", recall_curves(table).to_csv(index=False))


if __name__ == "__main__":
    run(main)
