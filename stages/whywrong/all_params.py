"""The whole of params.yaml, and the rules that span its sections."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import Self

from pydantic import model_validator

from whywrong.corpus.splits import SplitSettings
from whywrong.corpus.synthetic import IMPORTED
from whywrong.engines.settings import ModelName, Runtime
from whywrong.llm.settings import LlmSettings
from whywrong.reranking.neighbours import NeighbourSettings
from whywrong.reranking.settings import ListwiseSettings
from whywrong.reranking.steps import MAX_LIST, START, Step, in_order
from whywrong.retrieval.ensemble import Ensemble
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.retrieval.search import Search
from whywrong.retrieval.settings import DenseSettings
from whywrong.support.params import Name, Settings, chain
from whywrong.teacher import settings as teacher


class Data(Settings):
    folder: str


class Subjects(Settings):
    model: ModelName


class Params(Settings):
    data: Data
    runtime: Runtime
    subjects: Subjects
    split: SplitSettings
    llm: LlmSettings
    roles: teacher.Roles
    explanations: teacher.Gaps
    rationales: teacher.Gaps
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
    rerankers: dict[Name, ListwiseSettings]
    neighbours: dict[Name, NeighbourSettings]
    steps: dict[Name, Step]

    @model_validator(mode="after")
    def _engines_are_usable(self) -> Self:
        for name, role in self.roles:
            _one_of(f"roles.{name}.engine", role.engine, self.llm.engines)
            engine = self.llm.engines[role.engine]
            if engine.kind == "vllm" and not find_spec("vllm"):
                raise ValueError(f"roles.{name}.engine needs vLLM: install the `vllm` extra")
            if engine.kind == "openai" and not engine.base_url:
                raise ValueError(f"roles.{name} needs llm.engines.{role.engine}.base_url")
        return self

    @model_validator(mode="after")
    def _synthetic_sets_exist(self) -> Self:
        after = {name: entry.after for name, entry in self.generations.items()}
        sets = [IMPORTED, *chain("generations", after, IMPORTED)]
        for section in ("retrievers", "rerankers"):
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
        rankings = [*retrievers, START, *self.steps]
        if twice := [name for name in rankings if rankings.count(name) > 1]:
            raise ValueError(
                f"{twice[0]} names two things among retrievers, lexical, steps and the {START}"
            )
        if self.ensemble.weights != "fit" and set(self.ensemble.weights) != set(retrievers):
            raise ValueError(f"ensemble.weights should list exactly {', '.join(retrievers)}")
        if both := self.rerankers.keys() & self.neighbours.keys():
            raise ValueError(f"{both.pop()} names two things among rerankers and neighbours")
        for name in in_order(self.steps):
            step = self.steps[name]
            if step.last > self.retrieval.depth:
                raise ValueError(f"steps.{name}.last is beyond retrieval.depth")
            for model in step.models:
                _one_of(f"steps.{name}.models", model, [*self.rerankers, *self.neighbours])
                if model in self.rerankers and step.last - step.first >= MAX_LIST:
                    raise ValueError(f"steps.{name} is wider than the {MAX_LIST} letters of a list")
        return self


def _one_of(key: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise ValueError(f"{key} names {value}, which is not among: {', '.join(known) or 'none'}")
