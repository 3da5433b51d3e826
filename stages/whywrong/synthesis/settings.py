"""Params of the teacher's stages."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from whywrong.backends.settings import SMALL_DECODER, SMALL_ENCODER, ModelName, Training
from whywrong.llm.settings import RANKER, Ranker, Role
from whywrong.settings import Count, Mark, Name, Settings, Share

Limit = Annotated[int, Field(ge=0)] | None
"""At most this many, where None is no cap."""


class TeacherRole(Role):
    same_as: Annotated[Literal["ranker"] | None, Mark.UNLISTED, Mark.OPERATIONAL] = Field(
        None, exclude=True
    )
    """It takes that role's model and engine, unless you give it its own."""

    def inherited(self) -> set[str]:
        return {"model", "engine"} if self.same_as else set()


class Roles(Settings):
    explainer: TeacherRole = TeacherRole(temperature=0.3)
    """Explains misconceptions."""
    reasoner: TeacherRole = TeacherRole(max_tokens=96)
    """Writes rationales. Its model may be a student: models/reasoners/NAME."""
    writer: TeacherRole = TeacherRole(max_tokens=160)
    """Writes questions and names their constructs."""
    solver: TeacherRole = TeacherRole(temperature=0, top_p=1, max_tokens=64)
    """Answers them."""
    judge: TeacherRole = TeacherRole(temperature=0, top_p=1)
    """Scores them."""
    ranker: Ranker = RANKER
    """Ranks misconceptions in the steps that have `ask`."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_rankers_model(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        ranker = given.get("ranker")
        ranker = dict(RANKER) | (dict(ranker) if isinstance(ranker, dict | Role) else {})
        shared = {key: ranker[key] for key in ("model", "engine")}
        return {
            name: shared | role if isinstance(role, dict) and role.get("same_as") else role
            for name, role in given.items()
        }


class Explanations(Settings):
    limit: Limit = 6
    """How many missing ones to write: 0 is off, and null is all."""


class Rationales(Settings):
    limit: Limit = 4
    """Likewise. It applies to the training rows and to the other rows separately."""
    others: list[ModelName] = []
    """Further models, which each add a rationale for queries that show `all`."""


class Writing(Settings):
    limit: Limit = None
    """Caps the `targets` of every generation: 0 turns them all off, and null is no cap."""
    seed: int = 1
    """Draws the targets under a cap, which are the same in every generation."""
    per_request: Count | None = None
    """Whole questions, with their answers, in one request. null asks for one bare question."""
    wrong_answers: int = Field(3, ge=1, le=8)
    """Labelled ones in a whole question, at most."""
    related: int = Field(8, ge=0)
    """The nearest misconceptions that are listed with each target, for its other wrong answers."""


class Solving(Settings):
    per_request: Count = 80
    """Whole questions in one request. A bare question is solved alone."""


class Judging(Settings):
    mode: Literal["labels", "reasoned"] = "labels"
    """labels: the scale times the probability of Yes. reasoned: a written score."""
    scale: int = Field(5, ge=1, le=10)
    """Scores run from 0 to this."""
    threshold: float = Field(2, ge=0)
    """A row is accepted above this score."""
    per_request: Count | None = None
    """Wrong answers in one request, for a strong model. null shows one, after worked examples."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.threshold >= self.scale:
            raise ValueError(f"threshold is {self.threshold}, and no score is above {self.scale}")
        if self.per_request and self.mode != "reasoned":
            raise ValueError("per_request needs mode: reasoned")
        return self


class JudgeCheck(Settings):
    rows: int = Field(16, ge=0)
    """Real rows on which the judge is measured."""


class Curation(Settings):
    near_copy: Share = 0.8
    """A question this alike in wording to a held-out one is dropped."""
    merge_model: ModelName = SMALL_ENCODER
    """Compares invented misconceptions."""
    merge_match: Share = 0.995
    """From this cosine up, an invented misconception is a known one."""
    merge_drop: Share = 0.95
    """From this one up to merge_match, it is dropped."""


class Importing(Settings):
    judge: bool = True
    """Whether the rows of teacher/synthetic.csv also face the judge."""


class Generation(Settings):
    after: Name
    """The set before this one."""
    strategy: Literal["random", "shared", "harder", "unseen", "grouped"] = "random"
    """random, shared, harder, unseen or grouped."""
    clusters: Name | None = None
    """For grouped: an entry of `clusters`."""
    targets: Limit = 6
    """Misconceptions, or clusters, to write for: 0 is off, and null is all."""
    questions: Count = 2
    """For each target."""
    examples: Count = 3
    """Shown for each target."""
    rationales: bool = False
    """Whether the reasoner also explains the accepted rows."""
    seed: int = 1
    """Draws the examples."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.strategy == "grouped") != (self.clusters is not None):
            raise ValueError("clusters is set when strategy is grouped, and null otherwise")
        return self


class Clustering(Settings):
    size: int = Field(8, ge=2)
    """Misconceptions in a cluster, at most."""
    depth: int = Field(10, ge=2)
    """Those in one training row's top ranks, this many, count as confused."""


class Distillation(Settings):
    teacher: Literal["explainer", "writer", "solver", "judge"] = "writer"
    """The role whose model writes the rationales to learn from."""
    rows: Limit = None
    """Training rows to write them for. null is all."""
    neighbours: int = Field(4, ge=0)
    """Similar misconceptions that the teacher is shown, to tell the right one from."""
    model: ModelName = SMALL_DECODER
    training: Training = Training()
