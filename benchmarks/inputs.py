"""Real rows, candidates and settings, the same for every side of a race."""

from functools import cached_property
from pathlib import Path

from whywrong.backends.loading import load_tokenizer
from whywrong.backends.settings import SMALL_DECODER, SMALL_ENCODER, Runtime
from whywrong.data import schema
from whywrong.data.reading.folder import read_folder
from whywrong.reranking.demonstrations import Demonstrations
from whywrong.reranking.kinds import reranker_class
from whywrong.retrieval.lexical import LexicalRetriever, LexicalSettings
from whywrong.retrieval.search import search

DECODER, ENCODER, RUNTIME = SMALL_DECODER, SMALL_ENCODER, Runtime()
WIRING = {"candidates": "random", "synthetic": {"through": "imported"}}


class Inputs:
    def __init__(self, folder, rows_per_round, rationale):
        dataset = read_folder(Path(folder))
        labelled = dataset.distractors[dataset.distractors["label"] != ""]
        self.rows = labelled.sample(frac=1, random_state=0).reset_index(drop=True)
        self.bank = dataset.misconceptions
        self.size = rows_per_round
        self.rationale = rationale

    def round(self, number):
        """Round -1 warms a side up, on rows that no timed round has."""
        return self.rows[-1:] if number < 0 else self.rows[number * self.size :][: self.size]

    @cached_property
    def candidates(self):
        lexical = LexicalRetriever.fit(LexicalSettings(), self.bank)
        return search(lexical, self.rows.iloc[[*range(128), -1]], self.bank, 32)

    def lists(self, number, size):
        rows, name_of = self.round(number), schema.names_by_id(self.bank)
        ids = self.candidates.select(rows["id"]).misconceptions[:, : 2 if number < 0 else size]
        return schema.records(rows), [[name_of[key] for key in keys] for keys in ids]

    def prompter(self, kind):
        view = {"subjects": "own", "rationale": self.rationale}
        cls = reranker_class(kind)
        settings = cls.Settings(kind=kind, query=view, query_tokens=1024, **WIRING)
        return cls.Prompter(load_tokenizer(DECODER), settings, Demonstrations({}))
