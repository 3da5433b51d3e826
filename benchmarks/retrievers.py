"""Ours and sentence-transformers at training a retriever and at tagging with one.

Both sides embed the same texts and score by cosine alone. The functions are as in rerankers.py.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch

from inputs import ENCODER, RUNTIME, WIRING
from rerankers import counted
from whywrong.backends.configs import parameters
from whywrong.backends.hardware import compute_dtype
from whywrong.backends.loading import load_model, load_tokenizer
from whywrong.backends.settings import Trainer
from whywrong.data import schema
from whywrong.data.metrics import precisions
from whywrong.data.rankings import Rankings
from whywrong.data.subjects import read_subjects
from whywrong.data.synthetic import Pool
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.settings import DenseSettings
from whywrong.retrieval.texts import Texts
from whywrong.retrieval.training import train_dense
from whywrong.tagging.diagnoser import Diagnoser
from whywrong.tagging.model_folder import Recipe
from whywrong.training.examples import TrainingData
from whywrong.training.jobs import Job

PLAIN = {"late_interaction": 0, "conclusion_weight": 0, "explanation": "none", "cases": 0}
SETTINGS = DenseSettings(**WIRING, **PLAIN, rationale_dropout=0, training={"epochs": 1})
HELD_OUT = 500


def texts():
    return Texts(SETTINGS, load_tokenizer(ENCODER), 512)


def quality(inputs, embed):
    """MAP@25 on rows of constructs that training did not have. It is measured off the clock."""
    trained = inputs.round(0)["construct_id"]
    rows = inputs.rows[~inputs.rows["construct_id"].isin(trained)][:HELD_OUT]
    queries, bank = schema.records(rows), schema.records(inputs.bank)
    scores = embed(texts().queries(queries)) @ embed(texts().labels(bank)).T
    own = scores[rows[["label"]].to_numpy(object) == inputs.bank["id"].to_numpy(object)]
    return precisions((scores > own[:, None]).sum(axis=1) + 1).mean()


def training_ours(inputs):
    def work(number):
        data = TrainingData.gather(inputs.round(number), inputs.bank, Pool(), [])
        with tempfile.TemporaryDirectory() as folder:
            job = Job(RUNTIME, Trainer(), Path(folder, "curves"), Path(folder))
            model = train_dense(SETTINGS, data, Rankings.empty(), job)
        embedder = DenseRetriever.of(model, SETTINGS).embedder
        name_of, rows = schema.names_by_id(inputs.bank), schema.records(data.real)
        shown = texts().queries(rows) + [name_of[row["label"]] for row in rows]
        layers = model.network.config.num_hidden_layers
        passes = 1 + 2 * (layers - SETTINGS.frozen_layers) / layers
        weights = parameters(model.network.config.to_dict(), None)[1]
        operations = 2 * passes * weights * sum(map(len, embedder.tokenize(shown)))
        return lambda: quality(inputs, embedder.embed), operations

    return work


def training_peer(inputs):
    from datasets import Dataset
    from sentence_transformers import (
        SentenceTransformer,
        SentenceTransformerTrainer,
        SentenceTransformerTrainingArguments,
    )
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    entries = {entry["id"]: entry for entry in schema.records(inputs.bank)}

    def work(number):
        rows, model = schema.records(inputs.round(number)), SentenceTransformer(ENCODER)
        labels = texts().labels(entries[row["label"]] for row in rows)
        with tempfile.TemporaryDirectory() as folder:
            arguments = SentenceTransformerTrainingArguments(
                folder,
                num_train_epochs=1,
                per_device_train_batch_size=SETTINGS.training.batch_size,
                learning_rate=SETTINGS.training.learning_rate,
                warmup_steps=0.1,
                batch_sampler="no_duplicates",
                bf16=compute_dtype(RUNTIME) == torch.bfloat16,
                use_cpu=not torch.cuda.is_available(),
                save_strategy="no",
                report_to="none",
                disable_tqdm=True,
            )
            pairs = Dataset.from_dict({"anchor": texts().queries(rows), "positive": labels})
            loss = MultipleNegativesRankingLoss(model, SETTINGS.scale)
            SentenceTransformerTrainer(model, arguments, pairs, loss=loss).train()
        return lambda: quality(inputs, model.encode), None

    return work


def tagging_ours(inputs):
    model = load_model(ENCODER, RUNTIME)
    retriever = DenseRetriever.of(model, SETTINGS)
    retriever.index_bank(inputs.bank)
    recipe = Recipe(weights={"dense": 1}, runtime=RUNTIME, depth=64)
    dense, no_examples = {"dense": retriever}, inputs.rows[:0]
    diagnoser = Diagnoser(recipe, inputs.bank, dense, {}, read_subjects(None), no_examples, set())
    operations = counted(model)
    return lambda number: (gaps(diagnoser.rank(inputs.round(number)).log_probs / 20), operations())


def tagging_peer(inputs):
    from sentence_transformers import SentenceTransformer, util

    model = SentenceTransformer(ENCODER, model_kwargs={"dtype": compute_dtype(RUNTIME)})
    model.max_seq_length = 512  # Or it cuts the few long answers that we keep whole.
    prepare = texts()
    bank = model.encode(prepare.labels(schema.records(inputs.bank)), convert_to_tensor=True)

    def work(number):
        queries = prepare.queries(schema.records(inputs.round(number)))
        hits = util.semantic_search(model.encode(queries, convert_to_tensor=True), bank, top_k=25)
        return gaps(np.array([[hit["score"] for hit in row] for row in hits])), None

    return work


def gaps(cosines):
    """Of the top 25 from the first: what both sides' scores have in common."""
    return cosines[:, :25] - cosines[:, :1]
