"""Params of the matching reranker."""

import re
from string import Template
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from whywrong.data.queries import QueryView
from whywrong.data.schema import Row
from whywrong.data.wording import Terms
from whywrong.reranking.interface import RerankerSettings
from whywrong.settings import Count, Mark, Settings, Share, placeholders

_MASKS = {
    "numbers": (r"\d+", "0"),
    "letters": (r"(?<![^\W\d])[^\W\d](?![^\W\d])", "x"),
    "words": (r"[^\W\d]{2,}", ""),
}


class Aspect(Settings):
    """One way in which two wrong answers can be alike: the TF-IDF cosine of a part of each."""

    text: Annotated[str, placeholders("topic", "question", "correct", "wrong", "contrast")]
    masked: list[Literal["numbers", "letters", "words"]] = []
    """What is made alike first, so that 3x+1 and 5y+2 have one shape."""
    units: Literal["words", "characters"] = "words"
    terms: Terms = Terms(character_ngrams=[4, 4])

    def of(self, fields: Row) -> str:
        text = Template(self.text).substitute(fields)
        for name in self.masked:
            text = re.sub(*_MASKS[name], text)
        return text

    def vectorizer(self) -> Any:
        return self.terms.vectorizer(self.units).set_params(dtype=np.float32)


_SHAPES = Terms(word_ngrams=[1, 3])
_PARTS = ("$topic", "$question", "$correct", "$wrong", "$contrast")


class Matching(Settings):
    """What prediction needs, and so what a trained reranker stores."""

    query: Annotated[QueryView, Mark.UNLISTED] = QueryView(rationale="none", contrast=True)
    aspects: Annotated[list[Aspect], Field(min_length=1), Mark.UNLISTED] = [
        Aspect(text="$topic"),
        Aspect(text="$topic", units="characters"),
        Aspect(text="$question", masked=["numbers"]),
        Aspect(text="$question", units="characters"),
        Aspect(
            text="$question",
            masked=["numbers", "letters", "words"],
            terms=Terms(word_ngrams=[2, 3]),
        ),
        Aspect(text="$correct"),
        Aspect(text="$correct", masked=["numbers", "letters"], terms=_SHAPES),
        Aspect(text="$wrong"),
        Aspect(text="$wrong", masked=["numbers", "letters"], terms=_SHAPES),
        Aspect(text="$contrast"),
        Aspect(text="$contrast", terms=Terms(word_pattern=r"[^; ][^;]*", word_ngrams=[1, 1])),
    ]
    """In which a wrong answer is compared with each labelled example."""
    name_aspects: Annotated[list[Aspect], Field(min_length=1), Mark.UNLISTED] = [
        Aspect(text=part, units=units) for units in ("words", "characters") for part in _PARTS
    ]
    """The parts of it that are compared with each candidate's name."""
    hidden: Annotated[Count, Mark.UNLISTED] = 32
    heads: Annotated[Count, Mark.UNLISTED] = 4
    """Learned similarities, each summed over a candidate's examples."""
    networks: Count = 3
    """Trained from different seeds. Their scores are averaged."""


class MatchingSettings(Matching, RerankerSettings):
    needs_candidates = False

    candidates: Literal["random"]
    """Always random: it finds its own negatives."""
    list_size: int = Field(100, ge=2)
    """The candidates of each training row: those with the most similar examples and names."""
    max_lists: Count | None = 6000
    """null is one for every row."""
    example_dropout: Share = 0.1
    """The share of candidates shown without their examples, as a new misconception would be."""
    epochs: Count = 6
    learning_rate: float = Field(0.01, gt=0)
    seed: int = Field(0, ge=0)
