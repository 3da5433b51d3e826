"""Open a model folder of an earlier format, without changing it.

Format 2 kept each part's settings beside its weights, and saved no prompt. The texts here are those
that its models were trained with. They must never follow a change to the defaults.
"""

from pathlib import Path
from string import ascii_uppercase
from typing import Any

from whywrong.files import read_json

Json = dict[str, Any]

_QUERY = {
    "lines": ["$topic", "$question", "Correct: $correct", "Wrong: $wrong", "$rationale"],
    "topic_separator": " > ",
    "shorten": ["rationale", "question", "topic"],
}
_TERMS = {
    "word_pattern": r"[^\W\d]+|\d+|[^\w\s.,:]",
    "word_ngrams": [1, 2],
    "character_ngrams": [4, 5],
}
_ENCODING = {"conclusion_characters": 500, "explanation_separator": "\n"}
_DEMONSTRATIONS = {
    "demonstration": "Example: $question Correct: $correct Wrong: $wrong",
    "demonstration_separator": "\n",
}
_PROMPTS: dict[str, Json] = {
    "listwise": {
        "message": "Pick the misconception behind the wrong answer.\n$query\n"
        "Misconceptions:$options",
        "option": "\n$label. $text",
        "reply": "Letter:",
        "labels": [f" {letter}" for letter in ascii_uppercase],
    },
    "pointwise": {
        "message": "Name a misconception, and say if it explains the wrong answer.\n$query",
        "reply": "Misconception:",
        "option": " $text\nFit:",
        "labels": [" Yes", " No"],
    },
}


def from_format_2(recipe: Json, folder: Path) -> Json:
    lexical = recipe["lexical"]
    return recipe | {
        "weights": recipe["dense"] | {name: entry["weight"] for name, entry in lexical.items()},
        "dense": {
            name: _with_query(read_json(folder / "retrievers" / name / "retriever.json"))
            | _ENCODING
            for name in recipe["dense"]
        },
        "lexical": {
            name: _with_query(entry["settings"]) | {"terms": _TERMS}
            for name, entry in lexical.items()
        },
        "rerankers": {
            name: _reranker(folder / "rerankers" / name)
            for step in recipe["steps"]
            for name in step["models"]
        },
    }


def _reranker(folder: Path) -> Json:
    if (folder / "neighbours.json").is_file():
        record = read_json(folder / "neighbours.json")
        return _with_query(record) | {"kind": "neighbours", "terms": _TERMS}
    record = read_json(folder / "reranker.json")
    return _with_query(record) | {"prompt": _PROMPTS[record["kind"]] | _DEMONSTRATIONS}


def _with_query(record: Json) -> Json:
    return record | {"query": record["query"] | _QUERY}
