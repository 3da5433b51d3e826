"""Train and quantize small Qwen2 models for `check_rankers.py`, in the main environment."""

import os
import shutil
from pathlib import Path

from projects import FLOAT32, SAMPLE, base_params, everything, job, reranker_settings
from tiny_models import build_models
from whywrong.backends.quantizing import quantize
from whywrong.data.rankings import Rankings
from whywrong.data.reading.folder import read_folder
from whywrong.data.synthetic import Pool
from whywrong.reranking.quantization import Quantization
from whywrong.reranking.training import train_reranker
from whywrong.retrieval.dense import DenseRetriever, save_retriever
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.training import train_dense
from whywrong.training.examples import TrainingData


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    dataset, model = read_folder(SAMPLE), build_models(folder / "bases").wide
    real, bank = dataset.distractors.query("label != ''")[:32], dataset.misconceptions
    data = TrainingData.gather(real, bank, Pool(), [])
    training = {"method": "lora", "lora_rank": 8, "learning_rate": 0.01}

    settings = reranker_settings(kind="pointwise", model=model, list_sizes=[4], training=training)
    trained = train_reranker(settings, data, everything(real, bank), job(folder / "job"))
    trained.save(folder / "pointwise")
    for name in ("auto_round", "awq"):
        scheme = Quantization(**base_params("quantized.listwise4", format=name, iterations=2))
        quantize(folder / "pointwise", scheme, trained.prompts, folder / name)

    decoder = {"model": model, "pooling": "last", "late_interaction": 0, "training": training}
    settings = DenseSettings(**base_params("retrievers.dense", **decoder))
    trained = train_dense(settings, data, Rankings.empty(), job(folder / "job"))
    save_retriever(trained, settings, folder / "retriever")
    DenseRetriever.load(folder / "retriever", FLOAT32, bank).save_index(folder / "retriever")


if __name__ == "__main__":
    main(Path(os.environ["RANKERS"]))
