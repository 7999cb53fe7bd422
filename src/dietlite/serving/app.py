"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from dietlite.files import to_json
from dietlite.release import installed_version
from dietlite.serving import bodies
from dietlite.serving.access import RefuseForeignPages, token_check
from dietlite.serving.http_errors import RASA_VERSION, HttpError
from dietlite.serving.metrics import Measured
from dietlite.serving.service import Service, map_cooperatively
from dietlite.serving.settings import BODY_BYTES, BODY_SECONDS
from dietlite.serving.slot import Loaded

_Result = TypeVar("_Result")

_PLAYGROUND = Path(__file__).with_name("playground.html")
_NAME_HEADER = "X-Dietlite-Model"
_ID_HEADER = "X-Dietlite-Model-Id"
# A variable in the environment could otherwise make FastAPI send traces, with the token in them, to a collector.
_NO_TELEMETRY: Any = dict.fromkeys(["tracing", "metrics", "logs", "operation_spans", "auto_configure"], False)


def create_app(service: Service, on_shutdown: Callable[[], None] = lambda: None) -> FastAPI:
    """One worker's app."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        on_shutdown()

    app = FastAPI(
        title="dietlite",
        version=installed_version(),
        docs_url=None,  # FastAPI's own pages for OpenAPI would load their scripts from elsewhere
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
        lifespan=lifespan,
        responses={status: {"model": bodies.Failure} for status in ("4XX", "5XX")},
        exception_handlers={HTTPException: _respond_to_error, RequestValidationError: _respond_to_error},
    )
    app.router.route_class = _JsonRoute
    settings = service.settings
    needs_token = [Depends(token_check(settings.token))] if settings.token else []
    _add_parsing(app.router, service, needs_token)
    _add_swapping(app.router, service, needs_token)
    _add_monitoring(app.router, service, needs_token)
    _add_pages(app.router, app.version)

    # A request meets these in the reverse order.
    app.add_middleware(RefuseForeignPages, settings=settings)
    app.add_middleware(Measured, metrics=service.metrics)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[_NAME_HEADER, _ID_HEADER],
        )
    return app


def _add_parsing(router: APIRouter, service: Service, needs_token: list[Any]) -> None:
    @router.post("/model/parse", dependencies=needs_token, response_model=bodies.Reply)
    async def parse(request: Request, body: bodies.ParseRequest) -> Response:
        """The intent and entities of a text."""
        if request.query_params.get("emulation_mode"):
            raise HttpError(400, "emulation_mode is not supported. Replies have Rasa's own shape only.")
        loaded = service.slot.current()
        [reply] = await _while_connected(request, service.parse(loaded, [body.message()], body.record, body.llm))
        return _json(to_json(reply), loaded)

    @router.post("/model/parse/batch", dependencies=needs_token, response_model=list[bodies.Reply])
    async def parse_batch(request: Request, body: bodies.BatchRequest) -> Response:
        """A reply for each text, in order."""
        loaded = service.slot.current()
        replies = await _while_connected(request, service.parse(loaded, body.messages(), body.record, body.llm))
        written = await map_cooperatively(to_json, replies)
        return _json(f"[{', '.join(written)}]", loaded)

    @router.post("/model/explain", dependencies=needs_token, response_model=bodies.Explanation)
    async def explain(request: Request, body: bodies.ExplainRequest) -> Response:
        """Why the model answers a text as it does, as `dietlite explain --json` tells it."""
        loaded = service.slot.current()
        explanation = await _while_connected(request, service.explain(loaded, body.message(), body.llm))
        return _json(to_json(explanation), loaded)


def _add_swapping(router: APIRouter, service: Service, needs_token: list[Any]) -> None:
    async def require_enabled() -> None:
        if not (service.settings.model_folder and service.settings.token):
            raise HttpError(403, "Changing the model is off. Start the server with --model-dir and a token.")

    conditions = [Depends(require_enabled), *needs_token]

    @router.put("/model", dependencies=conditions, status_code=204)
    async def load_model(body: bodies.SwapRequest) -> None:
        """Swaps in a model from the server's folder of models."""
        await service.swap(body.model_file)

    @router.delete("/model", dependencies=conditions, status_code=204)
    async def unload_model() -> None:
        """Leaves the server without a model."""
        await service.swap(None)


def _add_monitoring(router: APIRouter, service: Service, needs_token: list[Any]) -> None:
    @router.get("/status", dependencies=needs_token)
    async def status() -> Response:
        """The model in use."""
        loaded = service.slot.current()
        return _json(to_json({"model_file": loaded.name, "model_id": loaded.id, "num_active_training_jobs": 0}), loaded)

    @router.get("/health")
    async def health() -> dict[str, str]:
        """200 if there is a model to answer with, and otherwise 503."""
        try:
            service.slot.current()
        except HttpError as error:
            raise HttpError(503, error.detail) from None
        return {"status": "ok"}

    @router.get("/metrics", dependencies=needs_token, response_class=PlainTextResponse)
    def metrics() -> Response:
        """The counts of all workers, for Prometheus."""
        return Response(service.metrics.to_text(), media_type=CONTENT_TYPE_LATEST)


def _add_pages(router: APIRouter, own_version: str) -> None:
    @router.get("/", response_class=PlainTextResponse)
    async def hello() -> str:
        return f"Hello from Rasa: {RASA_VERSION} (its API, served by dietlite {own_version}; see /playground)"

    @router.get("/version")
    async def version() -> dict[str, str]:
        return {"version": RASA_VERSION, "minimum_compatible_version": RASA_VERSION, "dietlite": own_version}

    @router.get("/playground", response_class=HTMLResponse)
    def playground() -> str:
        return _PLAYGROUND.read_text("utf-8")


def _json(content: str, model: Loaded) -> Response:
    """A response that names the model that gave it. A folder may have any name, so that is percent-encoded."""
    headers = {_NAME_HEADER: quote(model.name, errors="surrogateescape"), _ID_HEADER: model.id}
    return Response(content, headers=headers, media_type="application/json")


async def _respond_to_error(request: Request, error: HTTPException | RequestValidationError) -> Response:
    if isinstance(error, RequestValidationError):
        error = HttpError(400, bodies.describe_mistake(error.errors()))
    elif not isinstance(error, HttpError):  # the router's own, such as 404
        error = HttpError(error.status_code, f"{error.detail}.", error.headers)
    return error.to_response()


async def _while_connected(request: Request, work: Coroutine[Any, Any, _Result]) -> _Result:
    """The result of `work`, which is cancelled if the client hangs up."""
    working = asyncio.create_task(work)
    hanging_up = asyncio.ensure_future(request.receive())  # after the body, that is all there is to receive
    try:
        await asyncio.wait([working, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise HttpError(499, "The client hung up.")  # nginx's status for that; only /metrics shows it
    finally:
        working.cancel()
        hanging_up.cancel()


class _JsonRequest(Request):
    """A request whose body has limits on its size and on the time that it takes to arrive."""

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):  # where Starlette keeps it
            try:
                self._body = await self._read_within_limits()
            except (TimeoutError, ClientDisconnect):
                raise HttpError(408, f"The body did not arrive whole within {BODY_SECONDS} s.") from None
        return self._body

    async def json(self) -> Any:
        """None if the body is not JSON. That is refused with its other faults, after the token was checked."""
        try:
            return await super().json()
        except (ValueError, RecursionError):
            return None

    async def _read_within_limits(self) -> bytes:
        too_large = HttpError(413, f"The body is over the limit of {BODY_BYTES:,} bytes.")
        if int(self.headers.get("content-length", 0)) > BODY_BYTES:
            raise too_large
        content = bytearray()
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in self.stream():
                content += chunk
                if len(content) > BODY_BYTES:
                    raise too_large
        return bytes(content)


class _JsonRoute(APIRoute):
    """Reads every body as JSON, whatever type it claims. `curl -d` calls it a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_as_json
