"""What a dense retriever reads: queries and misconceptions, each within its token budget."""

from collections.abc import Iterable
from typing import Any

from whywrong.backends.tokens import fit, separator
from whywrong.data.schema import Row
from whywrong.retrieval.settings import Encoding

_SPECIAL_TOKENS = 4


class Texts:
    def __init__(self, encoding: Encoding, tokenizer: Any, max_tokens: int) -> None:
        self.encoding = encoding
        self.tokenizer = tokenizer
        self._room = max_tokens - _SPECIAL_TOKENS

    def queries(self, rows: Iterable[Row]) -> list[str]:
        view = self.encoding.query
        mark = separator(self.tokenizer) if self.encoding.answer_apart else ""
        return fit(
            self.tokenizer,
            lambda fields: self.encoding.query_prefix + view.text(fields, mark),
            map(view.fields, rows),
            view.shorten,
            min(self.encoding.query_tokens, self._room),
            self._room,
        )

    def labels(self, entries: Iterable[Row]) -> list[str]:
        appended = self.encoding.explanation == "appended"
        pairs = ((entry["name"], entry["explanation"] if appended else "") for entry in entries)
        return self.short(self.encoding.label_prefix, pairs)

    def explanations(self, entries: Iterable[Row]) -> dict[int, str]:
        """By position, those that are embedded apart."""
        apart = entries if self.encoding.explanation == "averaged" else []
        return self._present(self.encoding.label_prefix, (entry["explanation"] for entry in apart))

    def conclusions(self, rows: Iterable[Row]) -> dict[int, str]:
        """By position, the ends of the long rationales, if they are embedded apart."""
        view = self.encoding.query
        apart = rows if self.encoding.conclusion_weight and view.rationale != "none" else []
        size = self.encoding.conclusion_characters
        ends = (view.clean(row["rationale"])[-size:] for row in apart)
        return self._present(self.encoding.query_prefix, ends)

    def short(self, prefix: str, pairs: Iterable[tuple[str, str]]) -> list[str]:
        """Each pair as one text of at most `label_tokens`. Its second part gives way first."""
        clean, between = self.encoding.query.clean, self.encoding.explanation_separator
        return fit(
            self.tokenizer,
            lambda parts: prefix + between.join(filter(None, parts.values())).strip(),
            ({"first": clean(first), "second": clean(second)} for first, second in pairs),
            ["second", "first"],
            min(self.encoding.label_tokens, self._room),
        )

    def _present(self, prefix: str, texts: Iterable[str]) -> dict[int, str]:
        present = {position: text for position, text in enumerate(texts) if text}
        ready = self.short(prefix, ((text, "") for text in present.values()))
        return dict(zip(present, ready, strict=True))
