"""One generation of synthetic questions: write, solve twice, name the construct, and judge."""

from dataclasses import dataclass

import pandas as pd

from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data.schema import names_by_id, records
from whywrong.data.synthetic import IMPORTED, Pool
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.synthesis import checks
from whywrong.synthesis.funnel import Funnel
from whywrong.synthesis.merging import merge_names
from whywrong.synthesis.rationales import add_rationales
from whywrong.synthesis.seeding import choose_seeds
from whywrong.synthesis.settings import Curation, Generation, Judging
from whywrong.synthesis.solving import infer_constructs, solve_twice
from whywrong.synthesis.writing import FORMS, NewQuestion, writing_chat


@dataclass(frozen=True)
class Sources:
    bank: pd.DataFrame
    real: pd.DataFrame
    """The train split."""
    held_out: pd.DataFrame
    earlier: Pool
    clusters: list[list[str]]


@dataclass(frozen=True)
class QuestionGenerator:
    client: Client
    writer: Role
    solver: Role
    judge: Role
    reasoner: Role
    judging: Judging
    curation: Curation

    def generate(self, name: str, settings: Generation, sources: Sources) -> tuple[Funnel, Pool]:
        """This generation's funnel, and the pool with its rows added."""
        earlier = sources.earlier
        known = pd.concat([sources.bank, earlier.invented])
        funnel = self._write(name, settings, sources, names_by_id(known))
        invented = self._label(funnel, known) if settings.strategy == "grouped" else known[:0]
        name_of = names_by_id(pd.concat([known, invented]))

        checks.drop_duplicates(
            funnel, records(sources.real) + records(earlier.accepted), ["question"]
        )
        checks.drop_near_copies(funnel, sources.held_out, self.curation.near_copy)
        solve_twice(funnel, self.client, self.solver, name_of)
        checks.drop_equal_answers(funnel, name_of)
        infer_constructs(funnel, self.client, self.writer, sources.real)
        checks.drop_judged_low(funnel, self.client, self.judge, self.judging, name_of)
        if settings.rationales:
            add_rationales(self.client, self.reasoner, funnel.live, None)
        return funnel, Pool(
            pd.concat([earlier.rows, funnel.table()]), pd.concat([earlier.invented, invented])
        )

    def _write(
        self, name: str, settings: Generation, sources: Sources, name_of: dict[str, str]
    ) -> Funnel:
        accepted = sources.earlier.accepted
        # Imported rows may have been seeded from any split, so they seed nothing here.
        generated = accepted[accepted["source"] != IMPORTED]
        seeds = choose_seeds(settings, sources.bank, sources.real, generated, sources.clusters)
        orders = [(seed, sample) for seed in seeds for sample in range(settings.questions)]
        keys = [f"{name}:{seed.targets[0]}:{sample}" for seed, sample in orders]
        funnel = Funnel(
            {
                "id": key,
                "question_id": key,
                "label": seed.targets[0],
                "source": name,
                "split": "train",
            }
            for key, (seed, _) in zip(keys, orders, strict=True)
        )
        written = self.client.fill(
            self.writer,
            FORMS.get(settings.strategy, NewQuestion),
            [writing_chat(settings.strategy, seed, sample, name_of) for seed, sample in orders],
            "Writing",
            [sample for _, sample in orders],
        )
        funnel.fill("unwritten", written, lambda form: form.cells())
        return funnel

    def _label(self, funnel: Funnel, known: pd.DataFrame) -> pd.DataFrame:
        """Turn the names that the writer gave into ids, and return the new misconceptions."""
        embed = SemanticSimilarity(self.curation.merge_model, self.client.runtime).embed
        labels, invented = merge_names(
            [row["detail"] for row in funnel.live], known, embed, self.curation
        )
        funnel.fill("ambiguous_label", labels, lambda label: {"label": label})
        return invented
