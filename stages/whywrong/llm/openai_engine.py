"""Any server that speaks OpenAI's chat API."""

import json
import logging
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import openai
from openai.types.chat import ChatCompletion
from scipy.special import logsumexp

from whywrong.backends.tokens import Chat, defuse
from whywrong.errors import InputError
from whywrong.llm.interface import Replies, Reply, Request
from whywrong.llm.settings import OpenAISettings

Body = dict[str, Any]
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)

log = logging.getLogger(__name__)


class Budget:
    """What one stage may still spend on one engine."""

    def __init__(self, name: str, settings: OpenAISettings) -> None:
        self.name = name
        self.requests = settings.max_requests
        self.tokens = settings.max_tokens

    def spent(self, setting: str) -> InputError:
        return InputError(
            f"llm.engines.{self.name}.{setting} does not cover this stage. Every reply so far is "
            "stored; raise the cap, or run again to spend it once more"
        )


class OpenAIEngine:
    def __init__(self, model: str, settings: OpenAISettings, budget: Budget) -> None:
        self.model = model
        self.settings = settings
        self.budget = budget
        self._key = os.environ.get(settings.key_env, "").strip() if settings.key_env else ""
        if settings.key_env and not self._key:
            raise InputError(f"the environment variable {settings.key_env} is not set")
        if not settings.base_url:
            raise InputError(f"llm.engines.{budget.name}.base_url is not set")
        # Left to itself the client would send OPENAI_API_KEY to whichever server this is.
        self._headers = {} if self._key else {"Authorization": openai.omit}
        self._client = openai.OpenAI(
            base_url=settings.base_url,
            api_key=self._key or "unused",
            max_retries=settings.retries,
            timeout=settings.timeout,
        )
        self._checked_schema = False

    def generate(self, requests: Sequence[Request]) -> Replies:
        bodies = []
        for request in requests:
            sampling = request.sampling
            body = self._body(request.chat, sampling.max_tokens)
            body |= {"temperature": sampling.temperature, "top_p": sampling.top_p}
            if request.schema:
                form = {"name": "reply", "schema": request.schema, "strict": True}
                body["response_format"] = {"type": "json_schema", "json_schema": form}
            bodies.append(body)
        for position, reply in self._send(bodies, _text):
            if requests[position].schema and reply.text and reply.complete:
                self._check_schema(reply.text)
            yield position, reply

    def score(self, chats: Sequence[Chat], labels: Sequence[str]) -> Replies:
        bodies = [self._body(chat, 1) | {"logprobs": True, "top_logprobs": 20} for chat in chats]
        return self._send(bodies, lambda choice: self._label_scores(choice, labels))

    def close(self) -> None:
        self._client.close()

    def _body(self, chat: Chat, max_tokens: int) -> Body:
        messages = [message | {"content": defuse(message["content"])} for message in chat]
        return {"model": self.model, "messages": messages, "max_tokens": max_tokens}

    def _send(self, bodies: list[Body], read: Callable[[Any], Reply]) -> Replies:
        """After a fault nothing more is sent, but what is under way is still handed over."""
        running: dict[Future[Any], int] = {}
        sent, answered = 0, False
        fault: InputError | None = None
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            while running or (sent < len(bodies) and not fault):
                # The first request goes alone, so that a server that cannot serve us costs one.
                room = len(running) < (self.settings.concurrency if answered else 1)
                if room and sent < len(bodies) and not fault:
                    shortfall = self._reserve(bodies[sent])
                    if not shortfall:
                        running[pool.submit(self._post, bodies[sent])] = sent
                        sent += 1
                        continue
                    if not running:  # Otherwise replies under way may leave tokens over.
                        raise shortfall
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    position, answered = running.pop(future), True
                    try:
                        if (response := future.result()) is None:
                            continue
                        if used := getattr(response.usage, "total_tokens", None):
                            self.budget.tokens += _most_tokens(bodies[position]) - used
                        yield position, read(response.choices[0]) if response.choices else Reply()
                    except InputError as error:
                        fault = fault or error
        if fault:
            raise fault

    def _reserve(self, body: Body) -> InputError | None:
        if self.budget.requests < 1:
            return self.budget.spent("max_requests")
        if self.budget.tokens < _most_tokens(body):
            return self.budget.spent("max_tokens")
        self.budget.requests -= 1
        self.budget.tokens -= _most_tokens(body)
        return None

    def _post(self, body: Body) -> Any:
        """The response, or None for a prompt that is too long.

        The client backs off and retries on 429, 5xx, timeouts and dropped connections.
        """
        try:
            response = self._client.chat.completions.create(**body, extra_headers=self._headers)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            # The server's own words may quote part of the key.
            hint = f"check ${self.settings.key_env}" if self._key else "set the engine's key_env"
            raise self._fault(f"refused access ({error.status_code}); {hint}") from None
        except (openai.APIError, ValueError) as error:
            if isinstance(error, openai.BadRequestError) and _TOO_LONG.search(str(error)):
                return None
            cause = str(error).replace(self._key, "[key]") if self._key else str(error)
            raise self._fault(f"failed: {cause[:500]}") from None
        if not isinstance(response, ChatCompletion):
            raise self._fault("sent no chat completion; does base_url end in /v1?")
        if getattr(response, "error", None):  # Some gateways report a failure under status 200.
            raise self._fault("reported an error in place of a reply; run the stage again")
        return response

    def _fault(self, cause: str) -> InputError:
        return InputError(f"the server at {self.settings.base_url} {cause}")

    def _label_scores(self, choice: Any, labels: Sequence[str]) -> Reply:
        """A label outside the top 20 takes the lowest listed value, which bounds its own."""
        tokens = getattr(choice.logprobs, "content", None)
        if not tokens or not tokens[0].top_logprobs:
            if choice.logprobs is None and _text(choice).text:
                raise self._fault("returns no logprobs; set judging.mode to reasoned")
            return Reply()
        listed = tokens[0].top_logprobs
        found = [[entry.logprob for entry in listed if entry.token == label] for label in labels]
        if not any(found):
            return Reply()
        floor = min(entry.logprob for entry in listed)
        return Reply(log_probs=[float(logsumexp(values or [floor])) for values in found])

    def _check_schema(self, text: str) -> None:
        if not self._checked_schema:
            self._checked_schema = True
            try:
                json.loads(text)
            except ValueError:
                log.warning(
                    self._fault("does not enforce JSON schemas; malformed replies are dropped")
                )


def _text(choice: Any) -> Reply:
    return Reply(getattr(choice.message, "content", None) or "", choice.finish_reason != "length")


def _most_tokens(body: Body) -> int:
    """An upper bound until the server reports its count: no token is shorter than a byte."""
    return int(len(json.dumps(body["messages"]).encode()) + body["max_tokens"])
