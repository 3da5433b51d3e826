"""One generation of synthetic questions: write, solve twice, name the construct, and judge."""

from dataclasses import dataclass

import pandas as pd

from whywrong.corpus.schema import names_by_id, records
from whywrong.corpus.synthetic import IMPORTED, Pool
from whywrong.engines.similarity import Similarity
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.teacher import checks
from whywrong.teacher.funnel import Funnel
from whywrong.teacher.merging import merge_names
from whywrong.teacher.rationales import add_rationales
from whywrong.teacher.seeding import choose_seeds
from whywrong.teacher.settings import Curation, Generation, Judging
from whywrong.teacher.solving import infer_constructs, solve_twice
from whywrong.teacher.writing import FORMS, Stem, writing_chat


@dataclass(frozen=True)
class Materials:
    bank: pd.DataFrame
    real: pd.DataFrame
    """The train split."""
    held_out: pd.DataFrame
    earlier: Pool
    clusters: list[list[str]]


@dataclass(frozen=True)
class Workshop:
    client: Client
    writer: Role
    solver: Role
    judge: Role
    reasoner: Role
    judging: Judging
    curation: Curation

    def generate(
        self, name: str, settings: Generation, materials: Materials
    ) -> tuple[Funnel, Pool]:
        """This generation's funnel, and the pool with its rows added."""
        earlier = materials.earlier
        known = pd.concat([materials.bank, earlier.invented])
        funnel = self._write(name, settings, materials, names_by_id(known))
        invented = self._label(funnel, known) if settings.strategy == "grouped" else known[:0]
        name_of = names_by_id(pd.concat([known, invented]))

        checks.drop_duplicates(
            funnel, records(materials.real) + records(earlier.accepted), ["question"]
        )
        checks.drop_near_copies(funnel, materials.held_out, self.curation.near_copy)
        solve_twice(funnel, self.client, self.solver, name_of)
        checks.drop_equal_answers(funnel)
        infer_constructs(funnel, self.client, self.writer, materials.real)
        checks.drop_judged_low(funnel, self.client, self.judge, self.judging, name_of)
        if settings.rationales:
            add_rationales(self.client, self.reasoner, funnel.live, None)
        return funnel, Pool(
            pd.concat([earlier.rows, funnel.table()]), pd.concat([earlier.invented, invented])
        )

    def _write(
        self, name: str, settings: Generation, materials: Materials, name_of: dict[str, str]
    ) -> Funnel:
        accepted = materials.earlier.accepted
        # Imported rows may have been seeded from any split, so they seed nothing here.
        generated = accepted[accepted["source"] != IMPORTED]
        seeds = choose_seeds(
            settings, materials.bank, materials.real, generated, materials.clusters
        )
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
        stems = self.client.fill(
            self.writer,
            FORMS.get(settings.strategy, Stem),
            [writing_chat(settings.strategy, seed, sample, name_of) for seed, sample in orders],
            "Writing",
            [sample for _, sample in orders],
        )
        funnel.fill("unwritten", stems, lambda stem: stem.cells())
        return funnel

    def _label(self, funnel: Funnel, known: pd.DataFrame) -> pd.DataFrame:
        """Turn the names that the writer gave into ids, and return the new misconceptions."""
        embed = Similarity(self.curation.merge_model, self.client.runtime).embed
        labels, invented = merge_names(
            [row["detail"] for row in funnel.live], known, embed, self.curation
        )
        funnel.fill("ambiguous_label", labels, lambda label: {"label": label})
        return invented
