"""Ask about several items in one request, and pay for each item once.

The store notes which items each request held. An item finds its answer there whatever it is asked
with next time, and whether that reply came live or in a batch file.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar, cast

from whywrong.errors import InputError, Unanswered
from whywrong.llm.batch_engine import BatchEngine
from whywrong.llm.budget import prompt_tokens
from whywrong.llm.client import Client
from whywrong.llm.interface import Reply, Request, Usage, reply_key
from whywrong.llm.settings import Role
from whywrong.progress import progress

ATTEMPTS = 3
_LEAST_PROBE = 3  # Fewer items than this may all fail through faults of their own.

Item = TypeVar("Item")
Answer = TypeVar("Answer", covariant=True)


class Task(Protocol[Item, Answer]):
    context: int
    """The tokens that its requests are made to fit."""

    def describe(self, item: Item) -> str:
        """All that its answer depends on, but for the items beside it."""

    def bundles(self, items: list[Item], attempt: int) -> list[list[Item]]:
        """Attempts count from 0. Each makes smaller bundles than the one before."""

    def request(self, items: list[Item], attempt: int) -> Request: ...

    def reply_tokens(self, items: list[Item]) -> int: ...

    def parse(self, text: str) -> Any:
        """Whatever can be read of a reply. It never raises."""

    def answer(self, item: Item, parsed: Any, place: int) -> Answer | None:
        """The answer for the item that had this place in the request, if it is sound."""


class TooLong(Exception):
    """The model holds less than the task's context, and at most `tokens`."""

    def __init__(self, tokens: int, exact: bool) -> None:
        self.tokens, self.exact = tokens, exact


@dataclass
class Estimate:
    requests: int = 0
    read: int = 0
    written: int = 0

    def __str__(self) -> str:
        if not self.requests:
            return "0 requests, since every reply is stored or on its way"
        return (
            f"{self.requests:,} request{'s' * (self.requests != 1)}, about {self.read:,} input "
            f"tokens and {self.written:,} output tokens"
        )


class Bundler(Generic[Item, Answer]):
    """One run of a task. An item that failed in an earlier run is tried afresh.

    With batch files, the run lasts as long as its replies stay in their folder.
    """

    def __init__(self, client: Client, role: Role, task: Task[Item, Answer]) -> None:
        self._client, self._role, self._task = client, role, task
        self._model = client.identity(role)
        self._live = client.settings.engines[role.engine_name].kind != "batch"
        self._this_run: set[str] = set()
        self._keys: dict[Item, str] = {}
        self._answers: dict[Item, Answer] = {}
        self._parsed = cache(task.parse)
        self._written: set[str] = set()
        self._submitted: dict[str, Path] = {}
        self._spent: dict[str, Usage] = {}
        if not self._live:
            self._open_folder()

    def estimate(self, items: Sequence[Item], total: Estimate) -> list[Answer | None]:
        """Send nothing. Add what `ask` would send first to `total`, and give the stored answers."""
        for bundle, request in self._plan(items):
            if request.key(self._model) not in self._submitted:
                total.requests += 1
                total.read += prompt_tokens(request.chat)
                total.written += self._task.reply_tokens(bundle)
        return self._found(items)

    def ask(self, items: Sequence[Item], title: str) -> list[Answer | None]:
        """None where every attempt failed.

        Until some item has an answer, the first bundle goes through all its attempts alone, so that
        a model that cannot do the task at all is found out cheaply.
        """
        plan = self._plan(items)
        if self._live and len(plan) > 1 and not any(self._found(items)):
            probe = plan[0][0]
            if not any(self.ask(probe, title)) and len(probe) >= _LEAST_PROBE:
                raise InputError(
                    f"{title}: {self._role.model} gave no usable reply for the first "
                    f"{len(probe)} questions in {ATTEMPTS} attempts, so no more were sent"
                )
        for key in self._requests_about(items) & self._spent.keys():
            self._batch.budget.tokens -= self._spent[key].read + self._spent[key].written
        while plan := self._plan(items):
            self._send([request for _, request in plan], items, title)
        unanswered = [item for item in items if self._lookup(item)[0] is None]
        if waiting := self._requests_about(unanswered) & self._submitted.keys():
            path = self._submitted[min(waiting)]
            raise Unanswered(f"{path} is with the provider. Run the same command again later.")
        return self._found(items)

    def tally(self, items: Sequence[Item]) -> None:
        """Add these items' share of their replies, new or stored, to the client's totals."""
        held: dict[str, dict[int, Item]] = defaultdict(dict)
        for item in items:
            for key, place in self._client.store.requests_about(self._key(item)):
                held[key][place] = item
        for key, by_place in held.items():
            if reply := self._client.stored(self._role, key):
                size, tokens = self._client.store.bundle_size(key)
                self._client.tally(self._role, key, reply, tokens, min(len(by_place) / size, 1))
                parsed = self._parsed(reply.text)
                if any(self._task.answer(i, parsed, at) is None for at, i in by_place.items()):
                    self._client.count_dropped(reply)

    @property
    def _batch(self) -> BatchEngine:
        return cast(BatchEngine, self._client.engine(self._role))

    def _open_folder(self) -> None:
        """Store its replies, even to requests that are no longer planned."""
        received = self._batch.received()
        for key, reply in received.items():
            self._spent[key] = reply.usage or Usage()
            known = self._client.stored(self._role, key)
            if not known or (known.empty and not reply.empty):
                self._client.keep(self._role, key, reply)
        self._this_run = self._batch.answered()
        self._written = self._batch.written() - received.keys()
        self._submitted = self._batch.submitted()

    def _send(self, requests: list[Request], items: Sequence[Item], title: str) -> None:
        """One that is too long counts as a failed attempt, unless the context itself is wrong."""
        engine, missing = self._client.engine(self._role), dict(enumerate(requests))
        for at, reply in progress(engine.generate(requests), title, len(requests)):
            self._keep(missing.pop(at), reply)
        stated = getattr(engine, "context", None)
        if missing and stated and stated < self._task.context:
            raise TooLong(stated, exact=True)
        if missing and not any(self._found(items)):
            sizes = (prompt_tokens(r.chat) + r.sampling.max_tokens for r in missing.values())
            raise TooLong(min(sizes), exact=False)
        for request in missing.values():
            self._keep(request, Reply())

    def _keep(self, request: Request, reply: Reply) -> None:
        self._client.keep(self._role, key := request.key(self._model), reply)
        self._this_run.add(key)

    def _found(self, items: Sequence[Item]) -> list[Answer | None]:
        return [self._lookup(item)[0] for item in items]

    def _requests_about(self, items: Sequence[Item]) -> set[str]:
        about = self._client.store.requests_about
        return {key for item in items for key, _ in about(self._key(item))}

    def _plan(self, items: Sequence[Item]) -> list[tuple[list[Item], Request]]:
        waiting = defaultdict(list)
        for item in {self._key(item): item for item in items}.values():
            answer, failed = self._lookup(item)
            if answer is None and (attempt := len(self._this_run & failed)) < ATTEMPTS:
                waiting[attempt, len(failed)].append(item)
        plan, answered = [], False
        for (attempt, failures), group in sorted(waiting.items()):
            for bundle, request in self._requests(group, attempt, failures):
                key = request.key(self._model)
                about = [self._key(item) for item in bundle]
                self._client.store.note_items(key, about, prompt_tokens(request.chat))
                answered |= bool(self._client.stored(self._role, key))
                plan.append((bundle, request))
        # Batch replies may have come to a store that had not seen their requests.
        return self._plan(items) if answered else plan

    def _requests(
        self, items: list[Item], attempt: int, index: int
    ) -> list[tuple[list[Item], Request]]:
        """Items that wait in a batch file stay together, whatever rows are added.

        If some have gone, the others are asked afresh, unless that file has been submitted.
        """

        def request(bundle: list[Item]) -> Request:
            return replace(self._task.request(bundle, attempt), index=index)

        places: dict[str, dict[int, Item]] = defaultdict(dict)
        for item in items if self._written else ():
            for key, place in self._client.store.requests_about(self._key(item)):
                if key in self._written:
                    places[key][place] = item
        kept, left = [], dict.fromkeys(items)
        for key, by_place in places.items():
            bundle = [by_place[place] for place in sorted(by_place)]
            if left.keys() >= {*bundle} and request(bundle).key(self._model) == key:
                kept.append(bundle)
                for item in bundle:
                    del left[item]
            elif key in self._submitted:
                left = {item: None for item in left if item not in bundle}
        return [(each, request(each)) for each in kept + self._task.bundles(list(left), attempt)]

    def _lookup(self, item: Item) -> tuple[Answer | None, set[str]]:
        """Its first sound answer, and the requests whose replies had none."""
        failed: set[str] = set()
        if item in self._answers:
            return self._answers[item], failed
        for key, place in self._client.store.requests_about(self._key(item)):
            if reply := self._client.stored(self._role, key):
                answer = self._task.answer(item, self._parsed(reply.text), place)
                if answer is not None:
                    self._answers[item] = answer
                    return answer, failed
                failed.add(key)
        return None, failed

    def _key(self, item: Item) -> str:
        if item not in self._keys:
            sampling = self._role.sampling.stated() | {"max_tokens": None}
            text = self._task.describe(item)
            self._keys[item] = reply_key(model=self._model, sampling=sampling, item=text)
        return self._keys[item]
