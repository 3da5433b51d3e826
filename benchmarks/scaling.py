"""Time every stage and command of the cpu preset on a data folder, repeated some number of times.

The retriever is a tiny random one. A real model's cost is linear in tokens and would hide what
grows faster.
"""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import transformers
from ruamel.yaml import YAML

from inputs import ENCODER
from whywrong.project import presets

SHIFTED = r"QuestionId$|ConstructId|Misconception.?Id"
MARKED = ("QuestionText", "MisconceptionName")
FILES = ("train", "misconception_mapping", "teacher/explanations", "teacher/rationales")


def repeat(source, folder, copies):
    """Each copy has its own ids, and one word of its own in each question and misconception."""
    for name in FILES:
        if not (source / f"{name}.csv").is_file():
            continue
        table = pd.read_csv(source / f"{name}.csv", dtype=str, keep_default_na=False)
        parts = []
        for copy in range(1, copies + 1):
            part = table.copy()
            for column in part:
                if re.match(SHIFTED, column) or column == "QuestionId_Answer":
                    ids = part[column].str.removesuffix(".0")
                    part[column] = ids.where(ids == "", f"{copy}x" + ids)
                elif column in MARKED:
                    part[column] += f" set{copy}"
            parts.append(part)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.concat(parts).to_csv(folder / f"{name}.csv", index=False)


def timed(title, *command, cwd):
    """Prints the seconds and peak memory of a command, and of each stage that it runs."""
    with tempfile.NamedTemporaryFile("w+") as log:
        process = psutil.Popen(
            list(map(str, command)), cwd=cwd, stdout=log, stderr=subprocess.STDOUT
        )
        spans, start = {}, time.perf_counter()
        while process.poll() is None:
            stages = re.findall(r"Running stage '(.+)'", Path(log.name).read_text())
            with suppress(psutil.Error):
                memory = max(p.memory_info().rss for p in [process, *process.children(True)])
                for name in [*stages[-1:], title]:
                    first, _, peak = spans.get(name, (time.perf_counter(), 0, 0))
                    spans[name] = first, time.perf_counter(), max(peak, memory)
            time.sleep(0.05)
        if process.returncode:
            raise SystemExit(Path(log.name).read_text())
    spans[title] = start, time.perf_counter(), spans.pop(title)[2]
    for name, (first, last, peak) in spans.items():
        print(f"| {name} | {last - first:.1f} s | {peak / 1e9:.2f} GB |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("copies", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, model, project = (Path(scratch, name) for name in ("data", "model", "project"))
        repeat(options.data, data, options.copies)
        config = transformers.BertConfig(
            hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=1
        )
        transformers.BertModel(config).save_pretrained(model)
        transformers.AutoTokenizer.from_pretrained(ENCODER).save_pretrained(model)
        timed("init", "whywrong", "init", project, "--data", data, "--preset", "cpu", cwd=scratch)
        params = YAML().load(project / "params.yaml")
        tiny = {"model": str(model), "frozen_layers": 0, "training": {"epochs": 1}}
        retrievers = {"dense": tiny, "pretrained": {"model": str(model)}}
        weights = dict.fromkeys(["dense", "taught"], 0.5) | {"pretrained": 0, "tfidf": 0}
        presets.overlay(params, {"retrievers": retrievers, "ensemble": {"weights": weights}})
        YAML().dump(params, project / "params.yaml")
        questions = pd.read_csv(data / "train.csv", dtype=str, keep_default_na=False)
        questions[::10].to_csv(data / "tenth.csv", index=False)
        final = ("--model", "models/final")
        commands = {
            "dvc repro": ("dvc", "repro"),
            "dvc repro, nothing to do": ("dvc", "repro"),
            "--help": ("whywrong", "--help"),
            "diagnose": (
                "whywrong",
                "diagnose",
                *final,
                "--question=2+2",
                "--correct=4",
                "--wrong=0",
            ),
            "tag a tenth": ("whywrong", "tag", data / "tenth.csv", *final, "--output=review.csv"),
        }
        for title, command in commands.items():
            timed(title, *command, cwd=project)


if __name__ == "__main__":
    main()
