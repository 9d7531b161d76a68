"""The server's routes, each a call of the Python interface."""

import asyncio
import re
from typing import Annotated, Any

import pandas as pd
from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from spreadcast import __version__
from spreadcast.core.errors import InputError, with_arguments
from spreadcast.serving.guard import DOCS_ASSETS, Guard
from spreadcast.serving.list_queue import ListQueue, Question, rows_of
from spreadcast.serving.schemas import (
    Activity,
    ActivityQuery,
    Added,
    Events,
    Health,
    Links,
    LinksQuery,
    Pairs,
)
from spreadcast.serving.served_run import ServedRun

_SHOWN_FAULTS = 5
_ADVICE_ON_CASE = re.compile(r"Give id_case=.*")


def make_app(served: ServedRun, token: str | None) -> FastAPI:
    """Without a token, it answers only under this machine's own names."""
    app: FastAPI = FastAPIOffline(
        title="spreadcast",
        version=__version__,
        summary="Post events, and ask who will be linked next.",
        static_url=DOCS_ASSETS,
        redoc_url=None,
        # `Guard` checks the token. This only puts a field for it on the page.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
    )
    app.add_middleware(Guard, token=token)
    _explain_errors(app)
    queue = ListQueue(served)

    def in_window(**rows: Any) -> dict[str, Any]:
        start, end = served.window()
        return {"start": start, "end": end, **rows}

    @app.post("/events", response_model=Added)
    def events(posted: Events) -> Any:
        """Add events. They are on disk when the answer comes, and a repeat is counted once."""
        rows = [vars(event) for event in posted.events]
        return served.post(rows, posted.stray_dates, posted.id_case)

    @app.get("/links", response_model=Links, response_model_exclude_none=True)
    async def links(asked: Annotated[LinksQuery, Query()]) -> Any:
        """The likeliest links of each `node`. Without one, those of the graph, which takes longer.

        `target` lists only those targets, and `exclude` leaves out those accounts.
        """
        node, top = asked.node, asked.top
        rows = None
        if node and not (node[1:] or asked.explain or asked.target or asked.exclude):
            rows = await queue.ask(Question(node[0], top, asked.new_only))
        if rows is None:
            # In a node's list they are targets, even where a source has the same id.
            exclude = pd.DataFrame({"target": asked.exclude}) if node and asked.exclude else None
            table = await asyncio.to_thread(
                served.model.top_links,
                top,
                node=node,
                new_only=asked.new_only,
                explain=asked.explain,
                targets=asked.target,
                exclude=asked.exclude if exclude is None else exclude,
            )
            rows = rows_of(table)
        return in_window(links=rows)

    @app.post("/pairs", response_model=Links, response_model_exclude_none=True)
    def pairs(asked: Pairs) -> Any:
        """The chance that each pair is linked in the next window, in the order given."""
        ends = [(pair.source, pair.target) for pair in asked.pairs]
        table = served.model.predict(ends, explain=asked.explain, id_separator="none")
        return in_window(links=rows_of(table))

    @app.get("/activity", response_model=Activity, response_model_exclude_none=True)
    def activity(asked: Annotated[ActivityQuery, Query()]) -> Any:
        """The events that each `node` will send and receive. Without one, the busiest `top`."""
        table = served.model.activity(node=asked.node)
        return in_window(activity=rows_of(table if asked.node else table[: asked.top]))

    @app.get("/health", response_model=Health)
    async def health() -> Any:
        """The size of the log, and the age of the model."""
        return served.health()

    return app


def _explain_errors(app: FastAPI) -> None:
    """Every error is `{"detail": "one sentence"}`."""

    @app.exception_handler(InputError)
    def bad_input(request: Request, error: InputError) -> JSONResponse:
        detail = with_arguments(str(error)).replace("the DataFrame", "the request")
        if request.url.path != "/events":  # the only route that takes `id_case`
            detail = _ADVICE_ON_CASE.sub("Spell the id as the log does.", detail)
        return JSONResponse({"detail": detail}, 422)

    @app.exception_handler(RequestValidationError)
    def bad_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            for fault in error.errors()[:_SHOWN_FAULTS]
        )
        detail = "; ".join(faults).encode(errors="backslashreplace").decode()
        return JSONResponse({"detail": detail}, 422)

    @app.exception_handler(OSError)
    def failed_disk(_: Request, error: OSError) -> JSONResponse:
        return JSONResponse({"detail": f"Nothing was changed. Try again: {error}"}, 503)
