"""Race ours against each peer, in turn, on real rows, and write results.json. Linux only."""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from inputs import RUNTIME
from sides import Side
from whywrong.backends.hardware import compute_dtype, device

RESULTS = Path(__file__).with_name("results.json")
ROUNDS = 3


class Heat(NamedTuple):
    """Sides that take turns on the same rows. Each job names two of them, and its target."""

    module: str
    rows: int
    rationale: str
    jobs: dict[str, tuple[str, str, float]]


def pointwise(rationale, padded_target):
    name, ours = f"pointwise scoring, rationale {rationale}", "pointwise_ours"
    slow = {
        f"{name}, against padded rows": (ours, "pointwise_padded", padded_target),
        f"{name}, against CrossEncoder": (ours, "pointwise_cross_encoder", 2),
    }
    vllm = {f"{name}, against vLLM": (ours, "pointwise_vllm", 2)}
    return {
        f"pointwise-{rationale}": Heat("rerankers", 1, rationale, slow),
        f"vllm-{rationale}": Heat("rerankers", 4, rationale, vllm),
    }


LISTWISE = {
    "listwise, two windows, in tagging": ("listwise_ours", "listwise_separate", 2),
    "listwise, two windows, as DVC stages": ("listwise_ours_in_stages", "listwise_separate", 2),
}
TRAINING = ("training_ours", "training_separate", 10)
HEATS = {
    **pointwise("long", 15),
    **pointwise("none", 5),
    "pointwise-training": Heat("rerankers", 1, "long", {"pointwise training": TRAINING}),
    "listwise": Heat("rerankers", 3, "long", LISTWISE),
    "retriever-training": Heat(
        "retrievers", 256, "short", {"retriever training": ("training_ours", "training_peer", 3)}
    ),
    "tagging": Heat(
        "retrievers", 1000, "short", {"tagging 1,000 answers": ("tagging_ours", "tagging_peer", 2)}
    ),
}


def multiply_rate():
    """The best of ten large products, in operations a second."""
    size = 8192 if device().type == "cuda" else 2048
    matrix = torch.randn(size, size, dtype=compute_dtype(RUNTIME), device=device())
    seconds = []
    for _ in range(10):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds)


def agreement(job, ours, peer):
    mine, theirs = (np.array([each["result"] for each in side.rounds]) for side in (ours, peer))
    if job == "retriever training":
        return {"map25": round(mine[0], 4), "peer_map25": round(theirs[0], 4)}
    gap = abs(mine - theirs).max()
    if gap > (0.01 if compute_dtype(RUNTIME) == torch.float32 else 0.5):
        sys.exit(f"{job}: the two sides' results differ by {gap:.3f}")
    return {"largest_difference": float(f"{gap:.1e}")}


def race(heat, data, vllm_python, rate):
    sides = {}
    try:
        for name in dict.fromkeys(name for *pair, _ in heat.jobs.values() for name in pair):
            python = vllm_python if "vllm" in name else sys.executable
            sides[name] = Side(f"{heat.module}.{name}", python, data, heat.rows, heat.rationale)
        for number in range(ROUNDS):
            for side in sides.values():
                side.run(number)
    finally:
        memory = {name: round(side.close() / 1e9, 2) for name, side in sides.items()}
    for job, (ours, peer, target) in heat.jobs.items():
        mine, theirs = (
            np.array([each["seconds"] for each in sides[name].rounds]) for name in (ours, peer)
        )
        operations = sum(each["operations"] for each in sides[ours].rounds)
        yield {
            "job": job,
            "ratio": round(statistics.median(theirs / mine), 2),
            "target": target,
            "seconds": round(statistics.median(mine), 2),
            "peer_seconds": round(statistics.median(theirs), 2),
            "gigabytes": memory[ours],
            "peer_gigabytes": memory[peer],
            "share_of_multiply_rate": round(operations / mine.sum() / rate, 2),
            **agreement(job, sides[ours], sides[peer]),
            "rows": heat.rows,
            "threads": torch.get_num_threads(),
            "dtype": str(compute_dtype(RUNTIME)).removeprefix("torch."),
            "multiply_gflops": round(rate / 1e9),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Kaggle's download, with teacher/rationales.csv")
    parser.add_argument("heats", nargs="*", help=f"some of {', '.join(HEATS)}")
    parser.add_argument("--vllm-python", required=True)
    options = parser.parse_intermixed_args()
    if not (options.data / "teacher/rationales.csv").is_file():
        parser.error(f"{options.data} has no teacher/rationales.csv; use make bench DATA=FOLDER")
    earlier = json.loads(RESULTS.read_text()) if options.heats else []
    results, rate = {result["job"]: result for result in earlier}, multiply_rate()
    for name in options.heats or HEATS:
        for result in race(HEATS[name], options.data, options.vllm_python, rate):
            results[result["job"]] = result
            print(json.dumps(result), flush=True)
        RESULTS.write_text(json.dumps(list(results.values()), indent=2) + "\n")


if __name__ == "__main__":
    main()
