"""Questions and their candidates as requests that fit the model's context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from string import Template
from typing import Any

from whywrong.llm.budget import likely_tokens
from whywrong.llm.bundles import ATTEMPTS
from whywrong.llm.entries import entries, one_line
from whywrong.llm.interface import Request, Sampling, reply_key
from whywrong.reranking.asked import replies
from whywrong.reranking.asked.questions import Question
from whywrong.reranking.asked.replies import Opinion
from whywrong.reranking.asked.settings import AskedSettings

_MARGIN = 0.85  # Of the context, since tokens are only estimated.
_ENTRY_TOKENS, _PICK_TOKENS = 45, 10
_REPLY_SHARE = 0.7  # Of a reply's tokens. The rest is left for thought and for wordy replies.
_SHRINK = 5  # A second attempt takes this many times fewer questions to a request.


@dataclass(frozen=True, eq=False)
class Item:
    question: Question
    order: int
    """Which of the step's orders its candidates are in. A request holds only one."""
    names: tuple[str, ...] = ()
    """Its own candidates, as shown. It has none where the whole bank is shown."""
    lines: tuple[str, ...] = ()
    """The text of each."""

    def text(self, number: int) -> str:
        listed = f"\nCandidates for question {number}:\n{_numbered(self.lines)}"
        return self.question.text(number) + (listed if self.names else "")

    @cached_property
    def tokens(self) -> int:
        return likely_tokens(self.text(10))


class Prompts:
    """The task of ranking, for `Bundler`. The part that all requests share comes first."""

    def __init__(
        self,
        settings: AskedSettings,
        sampling: Sampling,
        context: int,
        banks: Sequence[Sequence[str]] = (),
        with_examples: bool = False,
    ) -> None:
        """`banks` holds every name in each order, or nothing if each item brings its own."""
        self.context = context
        self._settings, self._banks, prompt = settings, banks, settings.prompt
        task = Template(prompt.task).substitute(picks=settings.picks)
        self._systems = [
            f"{task}\n\n{prompt.whole_bank}\n{_numbered(list(map(one_line, bank)))}"
            for bank in banks
        ] or ["\n\n".join([task, prompt.candidates, *[prompt.examples] * with_examples])]
        self._digests = [reply_key(system=system) for system in self._systems]
        self._sampling = replace(sampling, max_tokens=min(sampling.max_tokens, context // 4))
        shared = likely_tokens(self._systems[0])
        self.room = int(_MARGIN * context) - self._sampling.max_tokens - shared
        """Tokens that are left for the questions of one request."""
        self.has_room = self.room >= context // 20

    def describe(self, item: Item) -> str:
        return self._digests[item.order if self._banks else 0] + item.text(1)

    def bundles(self, items: list[Item], attempt: int) -> list[list[Item]]:
        return [
            bundle
            for order in sorted({item.order for item in items})
            for bundle in self._split([item for item in items if item.order == order], attempt)
        ]

    def request(self, items: list[Item], attempt: int) -> Request:
        texts = [item.text(number) for number, item in enumerate(items, 1)]
        first, schema = items[0], replies.SCHEMA
        if attempt == ATTEMPTS - 1:
            schema = replies.strict_schema(first.question.keys(1), len(self._names(first)))
            texts.append(self._settings.prompt.last_attempt)
        chat = [
            {"role": "system", "content": self._systems[first.order if self._banks else 0]},
            {"role": "user", "content": "\n\n".join(texts)},
        ]
        return Request(chat, self._sampling, schema=schema)

    def reply_tokens(self, items: list[Item]) -> int:
        answers = sum(len(item.question.wrong) for item in items)
        return answers * (_ENTRY_TOKENS + _PICK_TOKENS * self._settings.picks)

    def parse(self, text: str) -> dict[str, list[Any]]:
        return entries(text)

    def answer(self, item: Item, parsed: dict[str, list[Any]], place: int) -> list[Opinion] | None:
        found = [
            replies.opinion(parsed.get(key, []), self._names(item))
            for key in item.question.keys(place + 1)
        ]
        return None if None in found else list(filter(None, found))

    def _names(self, item: Item) -> Sequence[str]:
        return item.names or self._banks[item.order]

    def _split(self, items: list[Item], attempt: int) -> list[list[Item]]:
        found = self._filled(items, self._settings.questions)
        if attempt:
            most = 1 if attempt == ATTEMPTS - 1 else max(map(len, found)) // _SHRINK
            return self._filled(items, max(most, 1))
        even = self._filled(items, -(-len(items) // len(found)))
        return even if len(even) == len(found) else found

    def _filled(self, items: list[Item], most: int) -> list[list[Item]]:
        bundles: list[list[Item]] = []
        for item in items:
            joined = [*bundles[-1], item] if bundles else []
            if (
                0 < len(joined) <= most
                and sum(each.tokens for each in joined) <= self.room
                and self.reply_tokens(joined) <= _REPLY_SHARE * self._sampling.max_tokens
            ):
                bundles[-1] = joined
            else:
                bundles.append([item])
        return bundles


def _numbered(lines: Sequence[str]) -> str:
    return "\n".join(f"{number} {line}" for number, line in enumerate(lines, 1))
