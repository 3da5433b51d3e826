"""Params of a reranker that is a language model, and of the stages around it."""

from typing import Annotated, Literal

from pydantic import Field

from whywrong.backends.settings import SMALL_DECODER, ModelName, Training
from whywrong.data.queries import QueryView
from whywrong.reranking.interface import RerankerSettings
from whywrong.settings import Count, Mark, Name, Settings, Share, placeholders
from whywrong.training.examples import Folds, Mix

MAX_LIST = 26  # One letter per option.


class Prompt(Settings):
    """The fixed words of a reranker's prompts. Each kind has its own, and says how they join."""

    message: Annotated[str, placeholders("query", "options")]
    """The user's turn."""
    reply: str
    """How the model's turn begins."""
    option: Annotated[str, placeholders("label", "text")]
    """One candidate."""
    labels: list[str] = Field(min_length=2)
    """The tokens whose logits are read."""
    demonstration: Annotated[str, placeholders("question", "correct", "wrong")] = (
        "Example: $question Correct: $correct Wrong: $wrong"
    )
    demonstration_separator: str = "\n"


class Prompting(Settings):
    """What prediction needs, and so what a trained reranker stores."""

    query: QueryView = QueryView(subjects="parents")
    query_tokens: int = Field(128, ge=16)
    """The rationale is shortened first, then the question; never the answers or options."""
    demonstrations: int = Field(0, ge=0)
    """Training answers shown beside each candidate."""
    demonstration_tokens: int = Field(64, ge=16)
    prompt: Annotated[Prompt, Mark.UNLISTED]


class PromptedSettings(Prompting, RerankerSettings):
    model: ModelName = SMALL_DECODER
    layers: Count | None = None
    """Keep only the model's first layers, for speed. null keeps all."""
    list_sizes: list[Annotated[int, Field(ge=2)]] = Field([5, 10, 15, 25], min_length=1)
    """Each training list draws its size from these."""
    negatives: Literal["seen", "all"] = "seen"
    """seen: only misconceptions that are also some row's label. Or all."""
    negative_depth: Count | None = None
    """Draw them from this many top ranks. null takes the hardest."""
    loss: Literal["group", "independent"] = "group"
    """group: cross-entropy over the list. independent: Yes or No for each."""
    distillation: Share = 0
    """The share of the loss that follows a panel's scores."""
    rationale_dropout: Share = 0.25
    """The share of training queries shown without a rationale."""
    max_lists: Count | None = None
    """In each epoch. null is one for every row."""
    folds: Folds | None = None
    """{count: 4, held_out: [0, 1]} trains without each of two folds, and averages."""
    training: Training = Training()


class Panel(Settings):
    """Teachers that score the training rows' candidates, for others to distil."""

    models: Annotated[list[Name], Field(min_length=1)] | None = None
    """Entries of teachers. null is all of them."""
    candidates: Name
    """Whose ranking gives the candidates."""
    depth: int = Field(24, ge=2)
    """How many of them are scored."""
    synthetic: Mix


class QuantizationCheck(Settings):
    rows: Count | None = 24
    """null is all."""
    depth: int = Field(10, ge=2, le=MAX_LIST)
    """The top ranks that each model reorders."""
