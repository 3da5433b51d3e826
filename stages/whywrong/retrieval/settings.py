"""Params of a dense retriever, and the part of them that is saved with its weights."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from whywrong.backends.conventions import Pooling, conventions
from whywrong.backends.settings import SMALL_ENCODER, ModelName, Training
from whywrong.data.queries import QueryView
from whywrong.files import read_json, write_json
from whywrong.settings import Count, Mark, Name, Settings, Share
from whywrong.training.examples import RANDOM, Folds, Mix

RECORD = "retriever.json"


class Encoding(Settings):
    """What prediction needs, and so what a trained retriever stores."""

    pooling: Pooling = "mean"
    """mean, first, max, or last for a decoder. The model's own configuration comes first."""
    normalize: Annotated[bool, Mark.UNLISTED] = True
    """false compares by dot product. The model's own configuration comes first."""
    answer_apart: bool = False
    """With mean pooling, true makes the wrong answer half of the query's vector."""
    query: QueryView = QueryView()
    query_prefix: str = ""
    """Empty takes the model's own, if its configuration states one."""
    query_tokens: int = Field(192, ge=16)
    """The rationale is shortened first, then the question; never the answers."""
    conclusion_weight: Annotated[float, Field(ge=0), Mark.SEPARATE] = 0.75
    """Adds the end of the long rationale to the query's vector. Changing it retrains nothing."""
    conclusion_characters: Annotated[Count, Mark.UNLISTED] = 500
    """How long that end is."""
    late_interaction: Share = 0.5
    """The share of the score that matches token by token. 0 is off."""
    label_prefix: str = ""
    label_tokens: int = Field(96, ge=16)
    explanation: Literal["none", "appended", "averaged"] = "averaged"
    """none; appended to the name; or embedded apart and averaged with it."""
    explanation_separator: Annotated[str, Mark.UNLISTED] = "\n"
    """Between a name and an appended explanation."""

    def as_meant_for(self, model: str) -> Self:
        """With the pooling and normalisation that the model states, and its unset prefixes."""
        stated = conventions(model).items()
        kept = self.model_copy(
            update={
                key: value
                for key, value in stated
                if not (key.endswith("_prefix") and getattr(self, key))
            }
        )
        return kept.model_copy(
            update={"answer_apart": kept.answer_apart and kept.pooling == "mean"}
        )


class DenseSettings(Encoding):
    model: ModelName = SMALL_ENCODER
    layers: Count | None = None
    """Keep only the model's first layers, for speed. null keeps all."""
    frozen_layers: int = Field(0, ge=0)
    """Train neither the embeddings nor this many first layers."""
    loss: Literal["contrastive", "arcface"] = "contrastive"
    """contrastive or arcface."""
    scale: float = Field(24, gt=0)
    """One over the temperature."""
    margin: float = Field(0.3, ge=0, lt=1.5)
    """ArcFace's, in radians."""
    gradient_cache: Annotated[bool, Mark.OPERATIONAL] = False
    """true fits a batch of any size in the memory of batch_tokens."""
    candidates: Name
    """random, or whose ranking to mine negatives from: a retriever or a panel."""
    negative_count: int = Field(0, ge=0)
    """For each row, beside the other rows' labels."""
    negatives: Literal["seen", "all"] = "seen"
    """seen: only misconceptions that are also some row's label. Or all."""
    negative_depth: Count | None = None
    """Draw them from this many top ranks. null takes the hardest."""
    distillation: Share = 0
    """The share of the loss that follows a panel's scores."""
    cases: int = Field(1, ge=0)
    """Cases from each explanation that serve as extra queries in each epoch."""
    related_questions: int = Field(0, ge=0)
    """1 batches a question's wrong answers together. More batches that many similar questions."""
    rationale_dropout: Share = 0.25
    """The share of training queries shown without a rationale."""
    folds: Folds | None = None
    """{count: 4, held_out: [0, 1]} trains without each of two folds, and averages."""
    synthetic: Mix
    pretrain_epochs: int = Field(0, ge=0)
    """First passes over those sets, with the rows that the judge rejected."""
    training: Training = Training(
        method="full", lora_rank=64, lora_alpha=128, learning_rate=1.5e-4, epochs=2, batch_size=64
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.candidates != RANDOM and not self.negative_count:
            raise ValueError(f"candidates is {self.candidates}, but negative_count takes none")
        if self.distillation and self.loss != "contrastive":
            raise ValueError("distillation needs the contrastive loss")
        return self


def write_encoding(encoding: Encoding, folder: Path) -> None:
    """Beside the weights goes what they were trained with, and nothing that search decides."""
    trained = {*Encoding.model_fields} - {"conclusion_weight"}
    write_json(folder / RECORD, encoding.model_dump(include=trained))


def read_encoding(folder: Path, conclusion_weight: float) -> Encoding:
    return Encoding(**read_json(folder / RECORD), conclusion_weight=conclusion_weight)
