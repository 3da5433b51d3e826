"""The whole of params.yaml, and the rules that span its sections."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import Self

from pydantic import model_validator

from whywrong.backends.settings import Inference, ModelName, Runtime, Trainer
from whywrong.data.splits import SplitSettings
from whywrong.data.synthetic import IMPORTED
from whywrong.fusion.calibrating import CalibrationSettings
from whywrong.fusion.ensemble import Ensemble
from whywrong.llm.settings import LlmSettings
from whywrong.reranking.neighbours import NeighbourSettings
from whywrong.reranking.quantization import Quantization, QuantizationCheck
from whywrong.reranking.settings import Panel, RerankerSettings
from whywrong.reranking.steps import FINAL, MAX_LIST, START, Step, in_order
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.retrieval.search import Search
from whywrong.retrieval.settings import DenseSettings
from whywrong.settings import Name, Settings, chain
from whywrong.synthesis import settings as teacher
from whywrong.training.examples import RANDOM

_LEARNERS = ("retrievers", "teachers", "panels", "rerankers")
"""Sections whose entries read training rows and their candidates."""


class Data(Settings):
    folder: str


class Subjects(Settings):
    model: ModelName


class Preflight(Settings):
    memory: bool


class Evaluation(Settings):
    without_rationales: bool


class Params(Settings):
    data: Data
    runtime: Runtime
    trainer: Trainer
    inference: Inference
    preflight: Preflight
    subjects: Subjects
    split: SplitSettings
    llm: LlmSettings
    roles: teacher.Roles
    explanations: teacher.Gaps
    rationales: teacher.Rationales
    reasoners: dict[Name, teacher.Distillation]
    judging: teacher.Judging
    judge_check: teacher.JudgeCheck
    curation: teacher.Curation
    imported: teacher.Importing
    clusters: dict[Name, teacher.Clustering]
    generations: dict[Name, teacher.Generation]
    retrievers: dict[Name, DenseSettings]
    lexical: dict[Name, LexicalSettings]
    retrieval: Search
    ensemble: Ensemble
    teachers: dict[Name, RerankerSettings]
    panels: dict[Name, Panel]
    rerankers: dict[Name, RerankerSettings]
    quantized: dict[Name, Quantization]
    quantization_check: QuantizationCheck
    neighbours: dict[Name, NeighbourSettings]
    steps: dict[Name, Step]
    calibration: CalibrationSettings
    evaluation: Evaluation

    @model_validator(mode="after")
    def _engines_are_usable(self) -> Self:
        for name, role in self.roles:
            _one_of(f"roles.{name}.engine", role.engine, self.llm.engines)
            engine = self.llm.engines[role.engine]
            if engine.kind == "vllm" and not find_spec("vllm"):
                raise ValueError(f"roles.{name}.engine needs vLLM: install the `vllm` extra")
            if engine.kind == "openai" and not engine.base_url:
                raise ValueError(f"roles.{name} needs llm.engines.{role.engine}.base_url")
        if self.inference.engine == "vllm" and not find_spec("vllm"):
            raise ValueError("inference.engine needs vLLM: install the `vllm` extra")
        for section in ("reasoners", "retrievers", "teachers", "rerankers"):
            for name, entry in getattr(self, section).items():
                if self.trainer.strategy == "fsdp" and entry.training.method == "qlora":
                    raise ValueError(f"{section}.{name} uses qlora, which fsdp cannot shard")
        return self

    @model_validator(mode="after")
    def _synthetic_sets_exist(self) -> Self:
        after = {name: entry.after for name, entry in self.generations.items()}
        sets = [IMPORTED, *chain("generations", after, IMPORTED)]
        for section in _LEARNERS:
            for name, model in getattr(self, section).items():
                key, mix = f"{section}.{name}.synthetic", model.synthetic
                _one_of(f"{key}.through", mix.through, sets)
                for chosen in mix.sets:
                    _one_of(f"{key}.sets", chosen, sets[: sets.index(mix.through) + 1])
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
        return self

    @model_validator(mode="after")
    def _candidates_exist(self) -> Self:
        mined = [*self.retrievers, *self.lexical, *self.panels]
        for section in _LEARNERS:
            for name, entry in getattr(self, section).items():
                key, own = f"{section}.{name}", RANDOM if section == "retrievers" else START
                _one_of(f"{key}.candidates", entry.candidates, [own, *mined])
                if entry.candidates != RANDOM and not self.retrieval.mine:
                    raise ValueError(f"{key} needs candidates, so retrieval.mine should be true")
                panel = self.panels.get(entry.candidates)
                if getattr(entry, "distillation", 0) and not panel:
                    raise ValueError(f"{key} distils, so its candidates should name a panel")
                if panel and (unscored := {*entry.synthetic.sets} - {*panel.synthetic.sets}):
                    raise ValueError(f"{key} trains on {unscored.pop()}, which its panel skips")
        pointwise = [name for name, entry in self.teachers.items() if entry.kind == "pointwise"]
        for name, panel in self.panels.items():
            for model in panel.models:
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
            sources[name] = entry.model
        for name in in_order(self.steps):
            step = self.steps[name]
            if step.last > self.retrieval.depth:
                raise ValueError(f"steps.{name}.last is beyond retrieval.depth")
            for model in step.models:
                _one_of(f"steps.{name}.models", model, usable)
                listwise = model in sources and self.rerankers[sources[model]].kind == "listwise"
                if listwise and step.last - step.first >= MAX_LIST:
                    raise ValueError(f"steps.{name} is wider than the {MAX_LIST} letters of a list")
        return self


def _one_of(key: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise ValueError(f"{key} names {value}, which is not among: {', '.join(known) or 'none'}")
