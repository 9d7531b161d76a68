"""The server's routes, each a call of the Python interface."""

import asyncio
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from spreadcast import __version__
from spreadcast.core import limits
from spreadcast.core.errors import InputError, with_arguments
from spreadcast.serving.guard import DOCS_ASSETS, Guard
from spreadcast.serving.list_queue import ListQueue, Question, rows_of
from spreadcast.serving.schemas import Activity, Added, Events, Health, Links, Pairs, Text
from spreadcast.serving.served_run import ServedRun

Nodes = Annotated[
    list[Text] | None,
    Query(max_length=limits.REQUEST_NODES, description="Give it again for more ids."),
]
Top = Annotated[int, Query(ge=1, le=limits.REQUEST_LINKS)]
_SHOWN_FAULTS = 5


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
        return served.post([vars(event) for event in posted.events], posted.stray_dates)

    @app.get("/links", response_model=Links, response_model_exclude_none=True)
    async def links(
        node: Nodes = None,
        top: Top = 10,
        new_only: bool = False,
        explain: bool = False,
        target: Nodes = None,
        exclude: Nodes = None,
    ) -> Any:
        """The likeliest links of each `node`. Without one, those of the graph, which takes longer.

        `target` lists only those targets, and `exclude` leaves out those accounts.
        """
        is_plain = not (explain or target or exclude)
        rows = None
        if node and not node[1:] and is_plain:
            rows = await queue.ask(Question(node[0], top, new_only))
        if rows is None:
            limited: dict[str, Any] = {"new_only": new_only, "targets": target, "exclude": exclude}
            ask = served.model.top_links
            rows = rows_of(await asyncio.to_thread(ask, top, node=node, explain=explain, **limited))
        return in_window(links=rows)

    @app.post("/pairs", response_model=Links, response_model_exclude_none=True)
    def pairs(asked: Pairs) -> Any:
        """The chance that each pair is linked in the next window, in the order given."""
        ends = [(pair.source, pair.target) for pair in asked.pairs]
        table = served.model.predict(ends, explain=asked.explain, id_separator="none")
        return in_window(links=rows_of(table))

    @app.get("/activity", response_model=Activity, response_model_exclude_none=True)
    def activity(node: Nodes = None, top: Top = 100) -> Any:
        """The events that each `node` will send and receive. Without one, the busiest `top`."""
        table = served.model.activity(node=node)
        return in_window(activity=rows_of(table if node else table[:top]))

    @app.get("/health", response_model=Health)
    async def health() -> Any:
        """The size of the log, and the age of the model."""
        return served.health()

    return app


def _explain_errors(app: FastAPI) -> None:
    """Every error is `{"detail": "one sentence"}`."""

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> JSONResponse:
        detail = with_arguments(str(error)).replace("the DataFrame", "the request")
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
