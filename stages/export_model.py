"""Gather what tagging needs into one folder that can be moved. Parts of weight zero stay out."""

from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Runtime
from whywrong.errors import run
from whywrong.files import read_json
from whywrong.fusion.calibration import Calibration
from whywrong.reranking.steps import START, FittedStep, Step, in_order
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.settings import read_params
from whywrong.tagging.export import write_model
from whywrong.tagging.model_folder import FittedLexical, Recipe


def main() -> None:
    weights = read_json(f"models/weights/{START}.json")
    lexical = read_params("lexical", dict[str, LexicalSettings])
    steps = read_params("steps", dict[str, Step])
    fitted = {name: read_json(f"models/weights/{name}.json")[name] for name in in_order(steps)}
    recipe = Recipe(
        runtime=read_params("runtime", Runtime),
        depth=read_params("retrieval.depth", int),
        subject_model=read_params("subjects.model", str),
        dense={name: weight for name, weight in weights.items() if weight and name not in lexical},
        lexical={
            name: FittedLexical(weight=weights[name], settings=settings)
            for name, settings in lexical.items()
            if weights[name]
        },
        steps=[
            FittedStep(
                **steps[name].model_dump(exclude={"after", "weight"}), name=name, weight=weight
            )
            for name, weight in fitted.items()
            if weight
        ],
        calibration=Calibration.model_validate(read_json("models/calibration.json")),
    )
    quantized = read_params("quantized", dict)
    write_model(
        Path("models/final"),
        recipe,
        parts=Path("models"),
        quantized=quantized,
        bank=pd.read_parquet("data/explained/misconceptions.parquet"),
        subjects=pd.read_parquet("data/tables/subjects.parquet"),
        examples=pd.read_parquet("data/split/train.parquet"),
        summary=read_json("metrics/summary.json"),
    )


if __name__ == "__main__":
    run(main)
