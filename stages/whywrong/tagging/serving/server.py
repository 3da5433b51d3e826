"""A FastAPI app with our limits and errors, and a socket for uvicorn to serve it on."""

import os
import re
import socket
from collections.abc import Callable
from importlib.metadata import version
from typing import Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict

from whywrong.errors import InputError
from whywrong.tagging.serving.access import Access, is_loopback

TOKEN = "WHYWRONG_TOKEN"
MAX_BODY_BYTES = 4 << 20
_MOST_FAULTS = 20


class Body(BaseModel):
    """A misspelt field is an error, and a number is not text, since 0.50 would lose its zero."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Listener:
    """It takes the port at once, so that a fault shows before any model is loaded."""

    def __init__(self, host: str, port: int) -> None:
        self.token = os.environ.get(TOKEN, "").strip()
        if not self.token and not is_loopback(host):
            raise InputError(
                f"--host {host} lets other machines in, so it needs a token. Set {TOKEN} to a "
                "long random text"
            )
        if self.token and not re.fullmatch(r"[!-~]{8,}", self.token):
            raise InputError(f"{TOKEN} should be at least 8 ASCII characters, with no spaces")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. "
                "Choose another --port or --host"
            ) from None
        # Without this, each reply's body waits 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self._socket.getsockname()[1]}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def serve(self, app: FastAPI, announce: Callable[[str], object]) -> None:
        """Until Ctrl-C."""
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=2
        )
        announce(self.url)
        uvicorn.Server(config).run([self._socket])


def new_app(token: str, public: frozenset[str] = frozenset(), schema: bool = True) -> FastAPI:
    """FastAPI's own documentation pages are off, because they load scripts from another host."""
    app = FastAPI(
        title="whywrong",
        version=version("whywrong"),
        openapi_url="/openapi.json" if schema else None,
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        exception_handlers={RequestValidationError: _bad_input},
    )
    app.add_middleware(Access, token=token, public=public)
    return app


async def _bad_input(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's form, without its copy of the input, which may be huge or not fit into JSON."""
    if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
        return JSONResponse({"detail": "the Content-Type header should be application/json"}, 415)
    faults = [
        {
            "loc": [part if isinstance(part, int) else ascii(part)[1:-1] for part in each["loc"]],
            "msg": each["msg"].removeprefix("Value error, "),
            "type": each["type"],
        }
        for each in error.errors()[:_MOST_FAULTS]
    ]
    return JSONResponse({"detail": faults}, 422)
