"""Score every retriever and step. No other stage but the report reads the validation labels."""

from _stage import params, run

from typing import Any

import pandas as pd

from _folds import folds
from whywrong.data.metrics import (
    FIRST_GUESSES,
    HEADLINES,
    UNTRAINED,
    first_guesses,
    measure,
    row_ranks,
    untrained_scores,
)
from whywrong.data.queries import rationale_free, with_labels
from whywrong.data.rankings import Rankings
from whywrong.evaluation.curves import acceptance, climb, recall_curves, reliability, trust
from whywrong.files import read_json, write_json, write_text
from whywrong.fusion.calibration import PRECISION, Calibration
from whywrong.fusion.ensemble import Ensemble, combine
from whywrong.fusion.weights import unscored
from whywrong.reranking.steps import FINAL, START, Step, StepWeights, in_order


def main() -> None:
    split = "tune" if folds().applies or params("split.full_fit", bool) else "validation"
    labelled = pd.read_parquet(f"data/split/{split}.parquet")
    both = with_labels(pd.read_parquet("data/explained/queries.parquet"), labelled)
    rows = both[both["id"].isin(labelled["id"])]
    seen = folds().seen(pd.read_parquet("data/split/train.parquet"))
    groups = {"as given": rows}
    if len(rationale_free(both)) == len(rows):
        groups["withheld"] = rationale_free(both)

    def scores(path: str) -> dict[str, Any]:
        rankings = Rankings.read(f"data/{path}.parquet")
        found = {name: measure(rankings, group, seen) for name, group in groups.items()}
        return found["as given"] | {"map25_no_rationale": found.get("withheld", {}).get("map25")}

    weights = read_json(f"models/weights/{START}.json")
    no_rationale = read_json(f"models/weights/{START}.no_rationale.json") or weights
    table = {
        name: scores(f"retrieved/{name}/queries")
        | {"weight": weight, "weight_no_rationale": no_rationale[name]}
        for name, weight in weights.items()
    }
    table[START] = scores(f"rankings/{START}")
    steps = params("steps", dict[str, Step])
    for name in in_order(steps):
        fitted = StepWeights(**read_json(f"models/weights/{name}.json"))
        table[name] = scores(f"rankings/{name}")
        for ending, pair in {"": fitted.pair(True), "_no_rationale": fitted.pair(False)}.items():
            table[name][f"weight{ending}"], table[name][f"incoming_weight{ending}"] = pair
        table[name]["map25_alone"] = scores(f"rankings/{name}.alone")["map25"]
        if steps[name].ask:
            failed = unscored(Rankings.read(f"data/scores/{name}.parquet").select(rows["id"]))
            table[name]["failed"] = int(failed.sum())
    table[FINAL] = scores(FINAL)

    final = Rankings.read(f"data/{FINAL}.parquet")
    calibration = Calibration.model_validate(read_json("models/calibration.json"))
    untrained = untrained_rankings()
    details = {
        name: measure(final, group, seen)
        | first_guesses(final, group)
        | untrained_scores(untrained, group)
        | trust(final, group, calibration.shortlist_sizes(final, group))
        | acceptance(final, group, calibration.thresholds(group, PRECISION))
        for name, group in groups.items()
    }
    trusted = "calibration_error", "coverage", "accepted", "accepted_precision"
    summary: dict[str, Any] = {key: details["as given"][key] for key in (*HEADLINES, *trusted)}
    summary["map25_no_rationale"] = table[FINAL]["map25_no_rationale"]
    summary |= {key: details["as given"][key] for key in (*FIRST_GUESSES, *UNTRAINED)}
    summary |= {"split": "cross-validation" if folds().applies else split, "rows": len(rows)}
    write_json("metrics/summary.json", summary)
    write_json("metrics/steps.json", table)
    write_json("metrics/rationales.json", details)
    tables = {
        "ranks": row_ranks(final, rows, seen),
        "plots/climb": climb(table),
        "plots/recall": recall_curves(table),
        "plots/reliability": pd.concat(
            reliability(final, group).assign(rationales=name) for name, group in groups.items()
        ),
    }
    for name, frame in tables.items():
        write_text(f"metrics/{name}.csv", frame.round(4).to_csv(index=False))


def untrained_rankings() -> Rankings | None:
    if not (weights := params("ensemble", Ensemble).untrained):
        return None
    parts = {name: Rankings.read(f"data/retrieved/{name}/queries.parquet") for name in weights}
    return combine(parts, weights)


if __name__ == "__main__":
    run(main)
