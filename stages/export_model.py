"""Gather what tagging needs into one folder that can be moved. Parts of weight zero stay out."""

from _stage import params, run

from pathlib import Path

import pandas as pd

from whywrong.backends.settings import Runtime
from whywrong.files import read_json
from whywrong.fusion.cascade import Cascade
from whywrong.reranking.loading import read_record
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.retrieval.settings import DenseSettings, read_encoding
from whywrong.tagging.export import write_model
from whywrong.tagging.model_folder import Recipe


def main() -> None:
    cascade = Cascade.model_validate(read_json("models/cascade.json"))
    dense = params("retrievers", dict[str, DenseSettings])
    lexical, quantized = params("lexical", dict[str, LexicalSettings]), params("quantized", dict)
    retrievers = {
        name: Path("models/retrievers", name) for name in cascade.weights if name in dense
    }
    rerankers = {
        name: Path("models", "quantized" if name in quantized else "rerankers", name)
        for step in cascade.all_steps()
        for name in step.models
    }
    recipe = Recipe(
        **dict(cascade),
        runtime=params("runtime", Runtime),
        depth=params("retrieval.depth", int),
        subject_model=params("subjects.model", str),
        dense={
            name: read_encoding(folder, dense[name].conclusion_weight)
            for name, folder in retrievers.items()
        },
        lexical={name: lexical[name] for name in cascade.weights if name in lexical},
        rerankers={name: read_record(folder) for name, folder in rerankers.items()},
    )
    write_model(
        Path("models/final"),
        recipe,
        parts={"retrievers": retrievers, "rerankers": rerankers},
        bank=pd.read_parquet("data/explained/misconceptions.parquet"),
        subjects=pd.read_parquet("data/tables/subjects.parquet"),
        examples=pd.read_parquet("data/examples.parquet"),
        summary=read_json("metrics/summary.json"),
    )


if __name__ == "__main__":
    run(main)
