"""Rerankers and decoder retrievers on real vLLM. Only `make check-vllm` runs this.

vLLM's environment lacks the trainers, so `make_rankers.py` writes the models first.
"""

import os
from contextlib import closing
from pathlib import Path

import pytest
import torch

from projects import FLOAT32, SAMPLE
from whywrong.backends.settings import Inference, Runtime
from whywrong.backends.vllm_model import VllmModel
from whywrong.data import schema
from whywrong.data.reading.folder import read_folder
from whywrong.reranking.loading import load_reranker
from whywrong.retrieval.dense import DenseRetriever
from whywrong.retrieval.settings import read_encoding

MODELS = Path(os.environ["RANKERS"])
DATASET = read_folder(SAMPLE)
OPTIONS = {"enforce_eager": True, "max_model_len": 512, "max_num_batched_tokens": 512}
VLLM = Inference(engine="vllm", options=OPTIONS)


@pytest.mark.parametrize("name", ["pointwise", "auto_round", "awq"])
def test_a_reranker_scores_as_on_transformers(name):
    rows = schema.records(DATASET.distractors[:2])
    lists = [list(DATASET.misconceptions["name"][:4])] * 2
    expected = load_reranker(MODELS / name, FLOAT32).log_probs(rows, lists)
    # 4-bit kernels compute in 16 bits.
    runtime = FLOAT32 if name == "pointwise" else Runtime(dtype="bfloat16", batch_tokens=2048)
    with closing(load_reranker(MODELS / name, runtime, VLLM)) as reranker:
        assert isinstance(reranker.scorer, VllmModel)
        if name != "pointwise" and not torch.cpu.get_capabilities().get("avx512_f"):
            pytest.skip("it loads, but this build's 4-bit kernel needs AVX-512")
        gap = abs(reranker.log_probs(rows, lists) - expected).max()
    print(f"\n{name}: log-probabilities differ by at most {gap:.1e}")
    assert gap < (1e-3 if name == "pointwise" else 0.2) < expected.std()


def test_a_decoder_retriever_with_an_adapter_scores_as_on_transformers():
    folder, rows = MODELS / "retriever", DATASET.distractors[:4]
    encoding = read_encoding(folder, conclusion_weight=0.75)
    plain = DenseRetriever.load(folder, encoding, FLOAT32)
    with closing(DenseRetriever.load(folder, encoding, FLOAT32, None, VLLM)) as retriever:
        assert isinstance(retriever.embedder, VllmModel)
        gap = abs(retriever.similarities(rows) - plain.similarities(rows)).max()
    print(f"\nretriever: cosines differ by at most {gap:.1e}")
    assert gap < 1e-3
