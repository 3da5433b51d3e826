"""One generation of synthetic questions: write them, solve them and judge them."""

from dataclasses import dataclass

import pandas as pd

from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data.schema import Row, names_by_id, records
from whywrong.data.synthetic import IMPORTED, Pool
from whywrong.llm.client import Client
from whywrong.llm.settings import Role
from whywrong.synthesis import checks
from whywrong.synthesis.funnel import Funnel
from whywrong.synthesis.merging import merge_names
from whywrong.synthesis.rationales import add_rationales
from whywrong.synthesis.relatedness import Relatedness
from whywrong.synthesis.seeding import Seed, choose_seeds, writes_whole_questions
from whywrong.synthesis.settings import Curation, Generation, Judging, Solving, Writing
from whywrong.synthesis.solving import infer_constructs, solve_twice
from whywrong.synthesis.whole_questions import WholeQuestionWriter
from whywrong.synthesis.writing import FORMS, NewQuestion, writing_chat


@dataclass(frozen=True)
class Sources:
    bank: pd.DataFrame
    real: pd.DataFrame
    """The train split."""
    held_out: pd.DataFrame
    earlier: Pool
    clusters: list[list[str]]
    split: str = ""
    """Stands for the params that drew the train split."""
    shows_real: bool = True
    """False when the train rows are also scored, so that no question may be modelled on one."""


@dataclass(frozen=True)
class QuestionGenerator:
    client: Client
    writer: Role
    solver: Role
    judge: Role
    reasoner: Role
    judging: Judging
    curation: Curation
    writing: Writing
    solving: Solving

    def generate(self, name: str, settings: Generation, sources: Sources) -> tuple[Funnel, Pool]:
        """This generation's funnel, and the pool with its rows added."""
        earlier = sources.earlier
        known = pd.concat([sources.bank, earlier.invented])
        # Imported rows may have been seeded from any split, so they seed nothing here.
        generated = earlier.accepted[earlier.accepted["source"] != IMPORTED]
        shown = sources.real if sources.shows_real else sources.real[:0]
        seeds = choose_seeds(
            settings, self.writing, sources.bank, shown, generated, sources.clusters
        )
        whole = writes_whole_questions(settings, self.writing)
        write = self._write_whole if whole else self._write_bare
        funnel = write(name, settings, seeds, sources, names_by_id(known))
        invented = self._label(funnel, known) if settings.strategy == "grouped" else known[:0]
        name_of = names_by_id(pd.concat([known, invented]))

        # Questions such as "Which of these is prime?" differ only in their answers.
        columns = ["question", "correct"] if whole else ["question"]
        before = records(sources.real) + records(earlier.accepted)
        checks.drop_duplicates(funnel, before, columns, unit="question_id")
        checks.drop_near_copies(funnel, sources.held_out, self.curation.near_copy)
        if whole:
            checks.drop_duplicates(funnel, [], [*columns, "wrong"])
            checks.drop_equal_answers(funnel, name_of)
            checks.drop_disputed_and_judged_low(
                funnel,
                self.client,
                (self.solver, self.solving),
                (self.judge, self.judging),
                name_of,
            )
        else:
            solve_twice(funnel, self.client, self.solver, name_of)
            checks.drop_equal_answers(funnel, name_of)
            infer_constructs(funnel, self.client, self.writer, sources.real)
            checks.drop_judged_low(funnel, self.client, self.judge, self.judging, name_of)
        if settings.rationales:
            add_rationales(self.client, self.reasoner, funnel.live, None)
        return funnel, Pool(
            pd.concat([earlier.rows, funnel.table()]), pd.concat([earlier.invented, invented])
        )

    def _write_whole(
        self,
        name: str,
        settings: Generation,
        seeds: list[Seed],
        sources: Sources,
        name_of: dict[str, str],
    ) -> Funnel:
        ranked = {key: name_of[key] for key in sources.bank["id"]}
        writer = WholeQuestionWriter(
            self.writer, self.writing, settings, name_of, sources.real, sources.split
        )
        return Funnel(
            _candidate(name, target, sample, row.get("option", "")) | row
            for target, sample, rows in writer.write(self.client, seeds, Relatedness(ranked))
            for row in rows
        )

    def _write_bare(
        self,
        name: str,
        settings: Generation,
        seeds: list[Seed],
        _: Sources,
        name_of: dict[str, str],
    ) -> Funnel:
        """One question to a request. The solver supplies its answers."""
        orders = [(seed, sample) for seed in seeds for sample in range(settings.questions)]
        funnel = Funnel(_candidate(name, seed.targets[0], sample) for seed, sample in orders)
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


def _candidate(source: str, target: str, sample: int, option: str = "") -> Row:
    key = f"{source}:{target}:{sample}"
    return {
        "id": key + option,
        "question_id": key,
        "label": target,
        "source": source,
        "split": "train",
    }
