"""Quantize one reranker to 4 bits."""

from _stage import params, run

import shutil
import sys
from pathlib import Path

from whywrong.backends.quantizing import quantize
from whywrong.backends.settings import Quantization
from whywrong.files import atomic, read_json, write_json
from whywrong.reranking.loading import RECORD
from whywrong.reranking.prompted import DEMONSTRATIONS, TRAINING_PROMPTS


def main() -> None:
    name = sys.argv[1]
    settings = params(f"quantized.{name}", Quantization)
    source = Path("models/rerankers", settings.model)
    with atomic(f"models/quantized/{name}") as folder:
        sizes = quantize(source, settings, read_json(source / TRAINING_PROMPTS), folder)
        for file in (RECORD, DEMONSTRATIONS):
            shutil.copyfile(source / file, folder / file)
    write_json(f"metrics/quantized/{name}/size.json", sizes)


if __name__ == "__main__":
    run(main)
