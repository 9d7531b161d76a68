"""Listening on an address, until the process is stopped."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.serving.api import make_app
from spreadcast.serving.guard import is_loopback
from spreadcast.serving.served_run import ServedRun

TOKEN_VARIABLE = "SPREADCAST_TOKEN"  # an option would show in every list of processes
_SHORTEST_TOKEN = 16
_LAST_PORT = 65535


def serve(path: Path, host: str, port: int) -> int:
    """Gives the number of events in the run when the server has stopped."""
    token = _token(host)
    if not 0 <= port <= _LAST_PORT:
        raise InputError(f"--port must be from 0 to {_LAST_PORT}, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with ServedRun.open(path) as served, socket.create_server((host, port), family=family) as door:
        door.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            make_app(served, token),
            log_level="warning",
            limit_concurrency=limits.CONNECTIONS,
            server_header=False,
            ws="none",
        )
        name = f"[{host}]" if family == socket.AF_INET6 else host
        notices.warning(f"Serving {path}. See http://{name}:{door.getsockname()[1]}/docs")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([door])
        return len(served.model.log)


def _token(host: str) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token is None and not is_loopback(host):
        raise InputError(
            f"Other machines can reach --host {host!r}, so it needs a token. Put a secret of at "
            f"least {_SHORTEST_TOKEN} characters in the environment variable {TOKEN_VARIABLE}."
        )
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise InputError(f"{TOKEN_VARIABLE} must have at least {_SHORTEST_TOKEN} characters.")
    return token
