"""Who may ask a server anything: programs and its own page, and never another website."""

from hmac import compare_digest
from ipaddress import ip_address
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    """`public` paths hold none of the user's text, so a link may open them, with no token."""

    def __init__(self, app: ASGIApp, token: str, public: frozenset[str] = frozenset()) -> None:
        self._app, self._token, self._public = app, token, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app: Any = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, cause = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            app = JSONResponse({"detail": cause}, status, challenge)
        await app(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A website can point its own name at 127.0.0.1, and the browser then trusts it here.
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if not self._token and not is_loopback(name):
            return 403, "the Host header should be localhost or a loopback address"
        if scope["method"] == "GET" and scope["path"] in self._public:
            return None
        origin, site = headers.get("origin"), headers.get("sec-fetch-site", "none")
        foreign = origin is not None and origin.partition("://")[2] != host
        if foreign or site not in ("same-origin", "none"):
            return 403, "requests from other websites are refused"
        scheme, _, token = headers.get("authorization", "").partition(" ")
        right = scheme.lower() == "bearer" and compare_digest(token.encode(), self._token.encode())
        if self._token and not right:
            return 401, "give the server's token in the header Authorization: Bearer TOKEN"
        return None
