"""Ask a role's model. The store answers first, and a model loads only for what it lacks."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from whywrong.backends.settings import Runtime
from whywrong.backends.tokens import Chat
from whywrong.backends.weights import identity
from whywrong.llm.interface import Engine, Replies, Reply, Request
from whywrong.llm.settings import LlmSettings, Role
from whywrong.llm.store import ReplyStore, reply_key
from whywrong.progress import progress

if TYPE_CHECKING:
    from whywrong.llm.openai_engine import Budget

log = logging.getLogger(__name__)


class Form(BaseModel):
    """The fields of a structured reply."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("*")
    @classmethod
    def _readable(cls, value: object) -> object:
        # An unescaped \frac or \times is valid JSON, and reads as a control character.
        if isinstance(value, str) and (
            not value.strip() or re.search(r"[\x00-\x09\x0b-\x1f]", value)
        ):
            raise ValueError("empty, or holds a control character")
        return value.strip() if isinstance(value, str) else value

    def as_reply(self) -> str:
        """With no spaces, which every engine's grammar allows.

        A small model that is forced off the spacing of its examples writes nonsense.
        """
        return self.model_dump_json()


F = TypeVar("F", bound=Form)
T = TypeVar("T")


class Client:
    """Holds one engine at a time, so that roles can take turns on one GPU."""

    def __init__(self, settings: LlmSettings, runtime: Runtime, root: Path = Path()) -> None:
        """The path of the store counts from `root`."""
        self.settings = settings
        self.runtime = runtime
        self.dropped: Counter[str] = Counter(truncated=0, malformed=0)
        self._store = ReplyStore(root / settings.store)
        self._loaded: dict[tuple[str, str], Engine] = {}
        self._budgets: dict[str, Budget] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._unload()
        self._store.close()

    def fill(
        self,
        role: Role,
        form: type[F],
        chats: Sequence[Chat],
        title: str,
        samples: Sequence[int] = (),
    ) -> list[F | None]:
        """A form for each chat, or None where the reply is not one. Nothing is repaired."""
        schema = form.model_json_schema()
        requests = [
            Request(chat, role.sampling, index, schema)
            for chat, index in zip(chats, samples or [0] * len(chats), strict=True)
        ]
        return [
            self._accept(reply, _parse(form, reply.text))
            for reply in self._generate(role, requests, title)
        ]

    def score(
        self, role: Role, chats: Sequence[Chat], labels: Sequence[str], title: str
    ) -> list[list[float] | None]:
        """Each label's log-probability as the reply's first token, up to a constant per chat."""
        model = self._identity(role)
        keys = [reply_key(model=model, chat=chat, labels=list(labels)) for chat in chats]
        replies = self._replies(
            keys, lambda new: self._engine(role).score([chats[i] for i in new], labels), title
        )
        return [self._accept(reply, reply.log_probs or None) for reply in replies]

    def _generate(self, role: Role, requests: list[Request], title: str) -> list[Reply]:
        model = self._identity(role)
        keys = [
            reply_key(
                model=model,
                chat=request.chat,
                sampling=asdict(request.sampling),
                index=request.index,
                fields=list(request.schema["properties"]) if request.schema else None,
            )
            for request in requests
        ]
        return self._replies(
            keys, lambda new: self._engine(role).generate([requests[i] for i in new]), title
        )

    def _replies(
        self, keys: list[str], ask: Callable[[list[int]], Replies], title: str
    ) -> list[Reply]:
        distinct = {key: position for position, key in enumerate(keys)}
        if new := [position for key, position in distinct.items() if not self._store.get(key)]:
            for at, reply in progress(ask(new), title, len(new)):
                self._store.put(keys[new[at]], reply)
        replies = [self._store.get(key) for key in keys]
        if None in replies:
            log.warning(f"{title}: {replies.count(None)} prompts are too long for the model")
        return [reply or Reply(complete=False) for reply in replies]

    def _accept(self, reply: Reply, value: T | None) -> T | None:
        if reply.complete and value is not None:
            return value
        self.dropped["malformed" if reply.complete else "truncated"] += 1
        return None

    def _identity(self, role: Role) -> str:
        remote = self.settings.engines[role.engine_name].kind == "openai"
        return role.model if remote else identity(role.model)

    def _engine(self, role: Role) -> Engine:
        if (role.engine_name, role.model) not in self._loaded:
            self._unload()
            self._loaded[role.engine_name, role.model] = self._open(role)
        return self._loaded[role.engine_name, role.model]

    def _open(self, role: Role) -> Engine:
        """Each import is slow, and vLLM is an extra."""
        settings = self.settings.engines[role.engine_name]
        if settings.kind == "transformers":
            from whywrong.llm.transformers_engine import TransformersEngine

            return TransformersEngine(role.model, settings, self.runtime)
        if settings.kind == "vllm":
            from whywrong.llm.vllm_engine import VllmEngine

            return VllmEngine(role.model, settings, self.runtime)
        from whywrong.llm.openai_engine import Budget, OpenAIEngine

        budget = self._budgets.setdefault(role.engine_name, Budget(role.engine_name, settings))
        return OpenAIEngine(role.model, settings, budget)

    def _unload(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()


def _parse(form: type[F], text: str) -> F | None:
    try:
        return form.model_validate_json(text)
    except ValidationError:
        return None


def few_shot(instruction: str, examples: Sequence[tuple[str, Form | str]], task: str) -> Chat:
    """Examples as earlier turns, which small models follow best. Chats then share a prefix."""
    chat = [{"role": "system", "content": instruction}]
    for question, answer in examples:
        reply = answer if isinstance(answer, str) else answer.as_reply()
        chat += [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    return [*chat, {"role": "user", "content": task}]
