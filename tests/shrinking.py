"""Cut a preset down to small models and budgets, keeping its graph.

As a script, it runs the large presets on the sample with pretrained models: `make check-presets`.
"""

import sys
import tempfile
import time
from pathlib import Path

from projects import SMOL, Project
from whywrong.settings import read_yaml

LARGE = ["first-place", "second-place", "fourth-place", "gpu"]


def shrunk(params, decoder, encoder, **model):
    """An overlay for these params. `model` goes into each retriever and reranker."""
    training = {"training": {"epochs": 1, "lora_rank": 4, "lora_alpha": 8}}
    small = {"model": decoder, "query_tokens": 48, **model}
    retriever = small | {"label_tokens": 16, "training": training["training"] | {"batch_size": 128}}
    reranker = small | training | {"demonstration_tokens": 16, "max_lists": 4, "list_sizes": [4]}
    budgets = {
        "reasoners": {"model": decoder, "rows": 4} | training,
        "generations": {"targets": 2, "questions": 1, "examples": 2},
        "retrievers": retriever,
        "teachers": reranker | {"demonstrations": 0},
        "panels": {"depth": 4},
        "rerankers": reranker,
        "quantized": {"iterations": 2, "samples": 2},
    }
    roles = {
        name: {"max_tokens": 96}
        | ({} if role["model"].startswith("models/") else {"model": decoder})
        for name, role in params["roles"].items()
    }
    return {section: dict.fromkeys(params[section], each) for section, each in budgets.items()} | {
        "subjects": {"model": encoder},
        "curation": {"merge_model": encoder},
        "roles": roles,
        "explanations": {"limit": 1},
        "rationales": {"limit": 1},
        "judge_check": {"rows": 2},
        "quantization_check": {"rows": 4},
    }


def main(names):
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            project = Project.create(Path(folder), "--preset", name)
            params = read_yaml(project.folder / "params.yaml")
            project.edit(shrunk(params, SMOL, "sentence-transformers/all-MiniLM-L6-v2", layers=1))
            # Groups of 128 do not divide this model's width of 576.
            project.edit({"quantized": {key: {"group_size": 64} for key in params["quantized"]}})
            start = time.monotonic()
            stages = project.dvc("repro").count("Running stage")
            print(f"{name}: {stages} stages in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or LARGE)
