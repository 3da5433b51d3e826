"""Write a model folder, with its card."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from whywrong.backends.weights import RECORD, pinned
from whywrong.data.cross_validation import FOLD_MODELS
from whywrong.data.schema import records
from whywrong.files import atomic, checksum, read_json, write_json, write_text
from whywrong.reranking.loading import RECORD as RERANKER_RECORD
from whywrong.reranking.prompted import TRAINING_PROMPTS
from whywrong.retrieval.lexical import LexicalRetriever, example_texts
from whywrong.retrieval.settings import RECORD as RETRIEVER_RECORD
from whywrong.tagging.model_folder import FORMAT, LEXICAL_EXAMPLES, MANIFEST, Recipe

_SUBJECT_MODEL = "subject_model"
_UNNEEDED = shutil.ignore_patterns(RETRIEVER_RECORD, RERANKER_RECORD, TRAINING_PROMPTS, FOLD_MODELS)
"""The recipe holds the records, and tagging never quantizes or cross-validates."""


def write_model(
    folder: Path,
    recipe: Recipe,
    parts: Mapping[str, Mapping[str, Path]],
    bank: pd.DataFrame,
    subjects: pd.DataFrame,
    examples: pd.DataFrame,
    summary: Mapping[str, object],
) -> None:
    """`parts` gives the folders of the trained retrievers and rerankers, by name.

    `examples` are the training rows, real and synthetic.
    """
    with atomic(folder) as draft:
        for section, folders in parts.items():
            for name, source in folders.items():
                target = draft / section / name
                shutil.copytree(source, target, ignore=_UNNEEDED, copy_function=shutil.copyfile)
        for name, settings in recipe.lexical.items():
            texts = example_texts(settings, examples, bank)
            LexicalRetriever.fit(settings, bank, texts).save(draft / "lexical" / name)
            if len(texts):
                texts.to_parquet(draft / "lexical" / name / LEXICAL_EXAMPLES, index=False)
        examples = examples[examples["source"] == "real"]
        if not _shows_parents(recipe):
            subjects = subjects[:0]  # Tagging then never loads a model to match subjects.
        subject_model = "" if subjects.empty else _keep_subject_model(recipe.subject_model, draft)
        recipe = recipe.model_copy(update={"subject_model": subject_model})
        write_json(draft / "bank.json", records(bank))
        write_json(draft / "subjects.json", records(subjects))
        write_json(
            draft / "examples.json", records(examples[["question", "correct", "wrong", "label"]])
        )
        paths = sorted(path for path in draft.rglob("*") if path.is_file())
        files = {path.relative_to(draft).as_posix(): checksum(path) for path in paths}
        manifest = {"format": FORMAT, "recipe": recipe.model_dump(), "files": files}
        write_json(draft / MANIFEST, manifest)
        # After the checksums, so that the card may be edited.
        origins = {path.parent.name: read_json(path) for path in paths if path.name == RECORD}
        write_text(draft / "README.md", _card(recipe, origins, len(bank), len(examples), summary))


def _shows_parents(recipe: Recipe) -> bool:
    """A reranker that does not say what it is shown may be shown them."""
    views = [entry.query.subjects for entry in (recipe.dense | recipe.lexical).values()]
    views += [
        each.get("query", {}).get("subjects", "parents") for each in recipe.rerankers.values()
    ]
    return "parents" in views


def _keep_subject_model(name: str, folder: Path) -> str:
    if not Path(name).is_dir():
        return pinned(name)
    (folder / _SUBJECT_MODEL).mkdir(parents=True)
    for path in Path(name).iterdir():
        if path.suffix in (".json", ".safetensors", ".txt", ".model"):
            shutil.copyfile(path, folder / _SUBJECT_MODEL / path.name)
    return _SUBJECT_MODEL


def _weight(usual: float | str, no_rationale: float | str) -> str:
    return f"weight {usual}" + f", or {no_rationale} without a rationale" * (no_rationale != usual)


def _card(
    recipe: Recipe,
    origins: Mapping[str, Mapping[str, str]],
    bank: int,
    examples: int,
    summary: Mapping[str, object],
) -> str:
    bare = recipe.weights_no_rationale or recipe.weights
    parts = [
        f"- Retriever `{name}`, {_weight(weight, bare[name])}"
        for name, weight in recipe.weights.items()
    ]
    parts += [
        f"- Step `{step.name}`, ranks {step.first} to {step.last}, "
        + _weight(step.weight, step.pair(False)[0])
        for step in recipe.steps
    ]
    if asking := recipe.asking:
        parts += [
            f"- Step `{step.name}`, with `--llm {asking.ranker.model}`, "
            + _weight(step.weight, step.pair(False)[0])
            for step in asking.steps
        ]
    parts += [
        f"- `{part}` was tuned ({record['method']}) from {record['origin']}"
        for part, record in origins.items()
    ]
    return "\n".join(
        [
            "# A whywrong model",
            "",
            f"Ranks {bank:,} misconceptions for a wrong answer to a maths question.",
            f"It was trained on {examples:,} labelled wrong answers. Their text and the bank's",
            "are in this folder, so share it on your data's terms.",
            "",
            "    whywrong tag QUESTIONS --model THIS_FOLDER --output review.xlsx",
            "",
            "## Parts",
            "",
            *parts,
            "",
            "## Scores",
            "",
            *["These are with `--llm`.", ""] * bool(recipe.asking),
            *(f"- {name}: {value}" for name, value in summary.items()),
            "",
            "Its rankings are suggestions for a person to review. Rows without a rationale score",
            "lower than these figures if the measured rows had one.",
            "",
        ]
    )
