"""Keeps other users of this computer, and other pages in the browser, away from the survey."""

import secrets
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

LARGEST_BODY = 4 << 20
_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The page is at ``/?token=TOKEN``, and all that it loads is under ``/TOKEN/``.

    There is no cookie, which the browser would send to every other port of this computer too. ``ticket`` leads to the
    page once: it goes on the browser's command line, which other users can read.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str | None = None) -> None:
        self._app, self._token, self._ticket = app, token, ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await (self._answer(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """None for a request that may pass."""
        host, path = request.headers.get("host", ""), request.scope["path"]
        name, _, port = host.partition(":")
        # Any port will do, as an SSH tunnel may end at another.
        if name not in _HOSTS or not (port or "0").isdigit():
            return _refusal("this page is served to 127.0.0.1 and localhost only", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal("other pages may not use this one", 403)
        given = request.query_params.get("token", "") if path == "/" else path[1:].partition("/")[0]
        if path == "/" and self._ticket and _same(given, self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}", 303)
        if not _same(given, self._token):
            return _refusal("open the whole address that fastpam review printed, with its token", 403)
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or not length.isdigit() or int(length) > LARGEST_BODY:
            return _refusal(f"a request must state its length, of {LARGEST_BODY:,} bytes at most", 413)
        return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(message: str, status: int) -> Response:
    return PlainTextResponse(f"fastpam: {message}\n", status)
