"""The whole of params.yaml, and the rules that span its sections."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, SerializeAsAny, model_validator

from whywrong.backends.settings import (
    SMALL_ENCODER,
    Inference,
    ModelName,
    Quantization,
    Runtime,
    Trainer,
)
from whywrong.data.splits import SplitSettings
from whywrong.data.synthetic import IMPORTED
from whywrong.fusion.calibrating import CalibrationSettings
from whywrong.fusion.ensemble import Ensemble
from whywrong.llm.settings import LlmSettings, ServerSettings
from whywrong.reranking.interface import RerankerSettings
from whywrong.reranking.kinds import reranker_class
from whywrong.reranking.kinds.neighbours import NeighbourSettings
from whywrong.reranking.settings import Panel, PromptedSettings, QuantizationCheck
from whywrong.reranking.steps import FINAL, START, Step, in_order
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.retrieval.search import Search
from whywrong.retrieval.settings import DenseSettings
from whywrong.settings import Name, Settings, chain, read_yaml, validated
from whywrong.synthesis import settings as synthesis
from whywrong.training.examples import RANDOM, Mix

_LEARNERS = ("retrievers", "teachers", "panels", "rerankers")
"""Sections whose entries read training rows and their candidates."""


def _of_its_kind(default: str, entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    entry = {"kind": default} | entry
    return reranker_class(entry["kind"]).Settings.model_validate(entry)


_AnyKind = SerializeAsAny[RerankerSettings]
_Reranker = Annotated[_AnyKind, BeforeValidator(partial(_of_its_kind, "listwise"))]
_Teacher = Annotated[_AnyKind, BeforeValidator(partial(_of_its_kind, "pointwise"))]


class Data(Settings):
    folder: str
    """Holds train.csv and misconception_mapping.csv."""
    columns: dict[str, str | list[str]] = {}
    """Your headings for our columns, where they are not understood: {QuestionText: Wording}."""


class Subjects(Settings):
    model: ModelName = SMALL_ENCODER
    """Matches a subject that is not in the tree."""


class Preflight(Settings):
    memory: bool = True
    """Stop at once if a model cannot fit on this machine."""


class Evaluation(Settings):
    without_rationales: bool | Literal["only"] = True
    """true also ranks each held-out row without its rationale. only ranks it in no other way."""


class Params(Settings):
    data: Data
    runtime: Runtime = Runtime()
    trainer: Trainer = Trainer()
    inference: Inference = Inference()
    """How the graph runs rerankers, and retrievers that pool their last token."""
    preflight: Preflight = Preflight()
    subjects: Subjects = Subjects()
    split: SplitSettings = SplitSettings()
    llm: LlmSettings = LlmSettings()
    roles: synthesis.Roles = synthesis.Roles()
    explanations: synthesis.Explanations = synthesis.Explanations()
    """The files in the data's teacher folder come first. These two fill their gaps."""
    rationales: synthesis.Rationales = synthesis.Rationales()
    reasoners: dict[Name, synthesis.Distillation] = {}
    """Students that learn to write rationales."""
    writing: synthesis.Writing = synthesis.Writing()
    """How every generation of synthetic questions is written, solved and judged."""
    solving: synthesis.Solving = synthesis.Solving()
    judging: synthesis.Judging = synthesis.Judging()
    judge_check: synthesis.JudgeCheck = synthesis.JudgeCheck()
    curation: synthesis.Curation = synthesis.Curation()
    imported: synthesis.Importing = synthesis.Importing()
    clusters: dict[Name, synthesis.Clustering] = {}
    """For the grouped strategy: misconceptions that the retriever of the same name confuses."""
    generations: dict[Name, synthesis.Generation] = {}
    """Rounds of synthetic questions."""
    retrievers: dict[Name, DenseSettings] = {}
    """Dense retrievers, which compare embeddings."""
    lexical: dict[Name, LexicalSettings] = {}
    """Lexical retrievers, which compare words."""
    retrieval: Search = Search()
    ensemble: Ensemble = Ensemble()
    teachers: dict[Name, _Teacher] = {}
    """Pointwise rerankers that only teach others."""
    panels: dict[Name, Panel] = {}
    """Teachers that score the training rows' candidates together."""
    rerankers: dict[Name, _Reranker] = {}
    """Rerankers that are trained."""
    quantized: dict[Name, Quantization] = {}
    """Rerankers in 4 bits."""
    quantization_check: QuantizationCheck = QuantizationCheck()
    """Scores each of them and its source alone, on tune."""
    neighbours: dict[Name, NeighbourSettings] = {}
    """Rerankers that favour the labels of similar training answers."""
    steps: dict[Name, Step] = {}
    """Each step reorders a window of the ranking before it."""
    calibration: CalibrationSettings = CalibrationSettings()
    evaluation: Evaluation = Evaluation()

    def fine_tuned(self) -> Iterator[tuple[str, str, Any]]:
        """The section, name and settings of each entry that has a `model` and its `training`."""
        for section in ("reasoners", "retrievers", "teachers", "rerankers"):
            for name, entry in getattr(self, section).items():
                if hasattr(entry, "training"):
                    yield section, name, entry

    @model_validator(mode="after")
    def _engines_are_usable(self) -> Self:
        for name, role in self.roles:
            _one_of(f"roles.{name}.engine", role.engine, [*self.llm.engines, "auto"])
            engine = self.llm.engines[role.engine_name]
            if (
                isinstance(engine, ServerSettings)
                and getattr(engine, "submit", True)
                and not engine.base_url
            ):
                raise ValueError(f"roles.{name} needs llm.engines.{role.engine}.base_url")
        for section, name, entry in self.fine_tuned():
            if self.trainer.strategy == "fsdp" and entry.training.method == "qlora":
                raise ValueError(f"{section}.{name} uses qlora, which fsdp cannot shard")
        return self

    def _sets_through(self, last: str | None = None) -> list[str]:
        after = {name: entry.after for name, entry in self.generations.items()}
        sets = [IMPORTED, *chain("generations", after, IMPORTED)]
        return sets[: sets.index(last) + 1] if last else sets

    def _sets_in(self, mix: Mix) -> set[str]:
        return {*(self._sets_through(mix.through) if mix.sets is None else mix.sets)}

    @model_validator(mode="after")
    def _synthetic_sets_exist(self) -> Self:
        sets = self._sets_through()
        for section in _LEARNERS:
            for name, model in getattr(self, section).items():
                key, mix = f"{section}.{name}.synthetic", model.synthetic
                _one_of(f"{key}.through", mix.through, sets)
                for chosen in mix.sets or []:
                    _one_of(f"{key}.sets", chosen, self._sets_through(mix.through))
        for name in self.clusters:
            _one_of("a key of clusters", name, self.retrievers)
        for name, entry in self.generations.items():
            if entry.clusters:
                _one_of(f"generations.{name}.clusters", entry.clusters, self.clusters)
        return self

    @model_validator(mode="after")
    def _rankings_connect(self) -> Self:
        retrievers = [*self.retrievers, *self.lexical]
        if not retrievers:
            raise ValueError("retrievers and lexical are both empty; one entry is needed")
        rankings = [*retrievers, *self.panels, *self.steps, START, FINAL, RANDOM]
        if twice := [name for name in rankings if rankings.count(name) > 1]:
            raise ValueError(
                f"{twice[0]} names two things among retrievers, lexical, panels and steps; "
                f"{START}, {FINAL} and {RANDOM} are taken"
            )
        if self.ensemble.weights != "fit" and set(self.ensemble.weights) != set(retrievers):
            raise ValueError(f"ensemble.weights should list exactly {', '.join(retrievers)}")
        for name in self.ensemble.untrained or {}:
            _one_of("ensemble.untrained", name, retrievers)
            dense = self.retrievers.get(name)
            if (
                dense.training.epochs + dense.pretrain_epochs
                if dense
                else self.lexical[name].examples
            ):
                raise ValueError(f"ensemble.untrained names {name}, which learns from the labels")
        return self

    @model_validator(mode="after")
    def _candidates_exist(self) -> Self:
        mined = [*self.retrievers, *self.lexical, *self.panels]
        for section in _LEARNERS:
            for name, entry in getattr(self, section).items():
                ranked = section != "retrievers" and getattr(entry, "needs_candidates", True)
                key, own = f"{section}.{name}", START if ranked else RANDOM
                _one_of(f"{key}.candidates", entry.candidates, [own, *mined])
                if entry.candidates != RANDOM and not self.retrieval.mine:
                    raise ValueError(f"{key} needs candidates, so retrieval.mine should be true")
                panel = self.panels.get(entry.candidates)
                if getattr(entry, "distillation", 0) and not panel:
                    raise ValueError(f"{key} distils, so its candidates should name a panel")
                if panel and (
                    extra := self._sets_in(entry.synthetic) - self._sets_in(panel.synthetic)
                ):
                    raise ValueError(f"{key} trains on {min(extra)}, which its panel skips")
        pointwise = [name for name, entry in self.teachers.items() if not entry.longest_list]
        for name, panel in self.panels.items():
            for model in panel.models or self.teachers or ["no teacher"]:
                _one_of(f"panels.{name}.models, which are pointwise teachers,", model, pointwise)
        return self

    @model_validator(mode="after")
    def _steps_can_run(self) -> Self:
        usable = [*self.rerankers, *self.neighbours, *self.quantized]
        if twice := [name for name in usable if [*usable, *self.teachers].count(name) > 1]:
            raise ValueError(
                f"{twice[0]} names two things among rerankers, neighbours, quantized and teachers"
            )
        sources = {name: name for name in self.rerankers}
        for name, entry in self.quantized.items():
            _one_of(f"quantized.{name}.model", entry.model, self.rerankers)
            if not isinstance(self.rerankers[entry.model], PromptedSettings):
                raise ValueError(f"quantized.{name}.model names no language model")
            sources[name] = entry.model
        for name in in_order(self.steps):
            step = self.steps[name]
            if step.last > self.retrieval.depth:
                raise ValueError(f"steps.{name}.last is beyond retrieval.depth")
            for model in step.models:
                _one_of(f"steps.{name}.models", model, usable)
                limit = self.rerankers[sources[model]].longest_list if model in sources else None
                if limit and step.last - step.first >= limit:
                    raise ValueError(f"steps.{name} is wider than the {limit} options of a list")
        return self


def read_params(path: Path) -> Params:
    return validated(read_yaml(path), Params, str(path))


def _one_of(key: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise ValueError(f"{key} names {value}, which is not among: {', '.join(known) or 'none'}")
