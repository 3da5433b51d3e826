"""Ask a role's model. The store answers first, and a model loads only for what it lacks."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from whywrong.backends.settings import Runtime
from whywrong.backends.tokens import Chat
from whywrong.backends.weights import identity
from whywrong.errors import InputError
from whywrong.llm.budget import Budget, likely_tokens, prompt_tokens
from whywrong.llm.interface import Engine, Replies, Reply, Request, Usage, is_verdict, scoring_key
from whywrong.llm.settings import LlmSettings, Role, ServerSettings
from whywrong.llm.store import ReplyStore
from whywrong.progress import progress

_PATIENCE = 8
"""A server whose first replies are this many empty ones is asked for no more."""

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

    def __init__(
        self, settings: LlmSettings, runtime: Runtime, root: Path = Path(), cap: str = ""
    ) -> None:
        """Paths count from `root`. `cap` names the option that caps spending, if params do not."""
        self.settings = settings
        self.runtime = runtime
        self.dropped: Counter[str] = Counter(truncated=0, malformed=0)
        self.usage = Usage()
        """Of the replies that this client received. Stored ones cost nothing."""
        self.cost = Usage()
        """Of the replies that its results rest on, whether new or stored."""
        self.store = ReplyStore(root / settings.store)
        self._root, self._cap = root, cap
        self._loaded: dict[tuple[str, str], Engine] = {}
        self._budgets: dict[str, Budget] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._unload()
        self.store.close()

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
        model = self.identity(role)
        replies = self._replies(
            role,
            [request.key(model) for request in requests],
            chats,
            lambda new: self.engine(role).generate([requests[i] for i in new]),
            title,
        )
        return [self._accept(reply, _parse(form, reply.text)) for reply in replies]

    def score(
        self, role: Role, chats: Sequence[Chat], labels: Sequence[str], title: str
    ) -> list[list[float] | None]:
        """Each label's log-probability as the reply's first token, up to a constant per chat."""
        model = self.identity(role)
        replies = self._replies(
            role,
            [scoring_key(model, chat, labels) for chat in chats],
            chats,
            lambda new: self.engine(role).score([chats[i] for i in new], labels),
            title,
        )
        if self._served(role):  # Older versions stored labels that were no verdict.
            replies = [r if is_verdict(r.log_probs) else Reply("", r.complete) for r in replies]
        return [self._accept(reply, reply.log_probs or None) for reply in replies]

    def stored(self, role: Role, key: str) -> Reply | None:
        return self.store.get(key, self._server(role))

    def keep(self, role: Role, key: str, reply: Reply) -> None:
        self.store.put(key, reply, self._server(role))
        self.usage += reply.usage or Usage()

    def tally(self, role: Role, key: str, reply: Reply, prompt: int, share: float = 1) -> None:
        """Add a reply to `cost`. Where no server counted, `prompt` and its text are estimates."""
        counted = self.store.usage(key, self._server(role))
        read = counted.read or prompt
        written = counted.written or likely_tokens(reply.text) + bool(reply.log_probs)
        self.cost += Usage(read=round(share * read), written=round(share * written))

    def count_dropped(self, reply: Reply) -> None:
        self.dropped["malformed" if reply.complete else "truncated"] += 1

    def _replies(
        self,
        role: Role,
        keys: list[str],
        chats: Sequence[Chat],
        ask: Callable[[list[int]], Replies],
        title: str,
    ) -> list[Reply]:
        """An empty reply is a server's fault, and no answer: each run asks for it again."""
        distinct = {key: position for position, key in enumerate(keys)}
        known = {key: self.stored(role, key) for key in distinct}
        new = [at for key, at in distinct.items() if (known[key] or Reply()).empty]
        answered, wasted = len(new) < len(distinct) or not self._served(role), 0
        for at, reply in progress(ask(new), title, len(new)) if new else ():
            self.keep(role, keys[new[at]], reply)
            answered = answered or not reply.empty
            wasted += known[keys[new[at]]] is None
            if not answered and wasted == _PATIENCE and self._kind(role) != "batch":
                raise _no_answers(role, f"{title}: the first {wasted}")
        replies = [self.stored(role, key) for key in keys]
        for key, at in distinct.items():
            if stored := replies[at]:
                self.tally(role, key, stored, prompt_tokens(chats[at]))
        if None in replies:
            log.warning(f"{title}: {replies.count(None)} prompts are too long for the model")
        empty = sum(reply.empty for reply in replies if reply)
        if self._served(role) and 2 * empty > len(replies):
            raise _no_answers(role, f"{title}: {empty} of {len(replies)}")
        return [reply or Reply(complete=False) for reply in replies]

    def _accept(self, reply: Reply, value: T | None) -> T | None:
        if reply.complete and value is not None:
            return value
        self.count_dropped(reply)
        return None

    def identity(self, role: Role) -> str:
        return role.model if self._served(role) else identity(role.model)

    def _served(self, role: Role) -> bool:
        return isinstance(self.settings.engines[role.engine_name], ServerSettings)

    def _kind(self, role: Role) -> str:
        return self.settings.engines[role.engine_name].kind

    def _server(self, role: Role) -> str | None:
        settings = self.settings.engines[role.engine_name]
        by_hand = settings.kind == "batch" and not settings.submit
        url = settings.base_url if isinstance(settings, ServerSettings) and not by_hand else None
        return url and url.rstrip("/")

    def engine(self, role: Role) -> Engine:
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
        name = role.engine_name
        budget = self._budgets.setdefault(
            name,
            Budget(
                settings.max_requests,
                settings.max_tokens,
                lambda key: self._cap or f"llm.engines.{name}.{key}",
            ),
        )
        if settings.kind == "batch":
            from whywrong.llm.batch_engine import BatchEngine

            return BatchEngine(role.model, settings, budget, self._root)
        if settings.kind == "anthropic":
            from whywrong.llm.anthropic_engine import AnthropicEngine

            return AnthropicEngine(role.model, settings, budget)
        if settings.kind == "ollama":
            from whywrong.llm.ollama_engine import OllamaEngine

            return OllamaEngine(role.model, settings, budget)
        from whywrong.llm.openai_engine import OpenAIEngine

        return OpenAIEngine(role.model, settings, budget)

    def _unload(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()


def _no_answers(role: Role, which: str) -> InputError:
    return InputError(
        f"{which} replies from {role.model} are empty, or hold no verdict. If it thinks before it "
        "answers, raise the role's max_tokens or set its reasoning to none"
    )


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
