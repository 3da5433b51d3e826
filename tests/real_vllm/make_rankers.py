"""Train and quantize small Qwen2 models for `check_rankers.py`, in the main environment."""

import os
import shutil
from pathlib import Path

from projects import FLOAT32, SAMPLE, base_params, job, reranker_settings, save_reranker
from tiny_models import build_models
from whywrong.backends.quantizing import quantize
from whywrong.backends.settings import Quantization
from whywrong.data.rankings import Rankings
from whywrong.data.reading.folder import read_folder
from whywrong.data.synthetic import Pool
from whywrong.files import read_json
from whywrong.reranking.loading import RECORD
from whywrong.reranking.prompted import DEMONSTRATIONS, TRAINING_PROMPTS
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
    source = save_reranker(settings, data, job(folder / "job"), folder / "pointwise")
    for name in ("auto_round", "awq"):
        scheme = Quantization(model="pointwise", format=name, iterations=2)
        quantize(source, scheme, read_json(source / TRAINING_PROMPTS), folder / name)
        for file in (RECORD, DEMONSTRATIONS):
            shutil.copyfile(source / file, folder / name / file)

    decoder = {"model": model, "pooling": "last", "late_interaction": 0, "training": training}
    settings = DenseSettings(**base_params("retrievers.dense", **decoder))
    trained = train_dense(settings, data, Rankings.empty(), job(folder / "job"))
    save_retriever(trained, settings, folder / "retriever")
    DenseRetriever.load(folder / "retriever", settings, FLOAT32, bank).save_index(
        folder / "retriever"
    )


if __name__ == "__main__":
    main(Path(os.environ["RANKERS"]))
