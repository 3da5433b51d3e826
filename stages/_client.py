"""The client through which a stage asks its roles' models."""

from _stage import checkout, params

from whywrong.backends.settings import Runtime
from whywrong.llm.client import Client
from whywrong.llm.settings import LlmSettings


def open_client() -> Client:
    """Queued experiments share the checkout's reply store."""
    return Client(params("llm", LlmSettings), params("runtime", Runtime), checkout())
