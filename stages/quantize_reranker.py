"""Quantize one reranker to 4 bits."""

import sys
from pathlib import Path

from whywrong.backends.quantizing import quantize
from whywrong.errors import run
from whywrong.files import atomic, read_json, write_json
from whywrong.reranking.quantization import Quantization
from whywrong.settings import read_params


def main() -> None:
    name = sys.argv[1]
    settings = read_params(f"quantized.{name}", Quantization)
    prompts = read_json(f"data/prompts/{settings.model}.json")
    with atomic(f"models/quantized/{name}") as folder:
        sizes = quantize(Path("models/rerankers", settings.model), settings, prompts, folder)
    write_json(f"metrics/quantized/{name}/size.json", sizes)


if __name__ == "__main__":
    run(main)
