"""Who may ask the server, and how much they may send."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spreadcast.core import limits

DOCS_ASSETS = "/docs-assets"
_OPEN_PATHS = ("/docs", "/openapi.json")  # they describe the interface, and hold no data
_TOO_LARGE = f"A request may have {limits.REQUEST_BYTES:,} bytes. Send it in parts."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Refuses a request before any of it is parsed."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app = app
        self.token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, detail = refusal
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": detail}, status, headers)(scope, receive, send)
            return
        size = 0

        async def counted() -> Message:
            """A body that comes in chunks has not said how long it is."""
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limits.REQUEST_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self.app(scope, counted, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A page can have its own name point to this machine, and is then of the same origin.
        if self.token is None and not is_loopback(_name_of(host)):
            return 403, "Without a token, ask for this server as 127.0.0.1 or localhost."
        if scope["path"] in _OPEN_PATHS or scope["path"].startswith(f"{DOCS_ASSETS}/"):
            return None
        is_foreign = headers.get("origin", f"://{host}").partition("://")[2] != host
        if is_foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return 403, "A web page of another origin may not use this server."
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token is not None and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.encode("latin-1"), self.token.encode())
        ):
            return 401, "Send the server's token as `Authorization: Bearer TOKEN`."
        if scope["method"] != "POST":
            return None
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return 415, "Send JSON, with `Content-Type: application/json`."
        if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            return 413, _TOO_LARGE
        return None


def _name_of(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
