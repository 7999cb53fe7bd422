"""The routes."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from dietlite.files import to_json
from dietlite.release import installed_version
from dietlite.serving import openapi
from dietlite.serving.metrics import Measured
from dietlite.serving.refusals import RASA_VERSION, Refusal
from dietlite.serving.requests import (
    one_text,
    read_body,
    reference_time,
    require_token,
    several_texts,
    wants_record,
    while_connected,
)
from dietlite.serving.service import Service, map_cooperatively
from dietlite.serving.settings import Settings
from dietlite.serving.slot import Slot

_PLAYGROUND = Path(__file__).with_name("playground.html")
# A variable in the environment could otherwise make FastAPI send traces, with the token in them, to a collector.
_NO_TELEMETRY: Any = dict.fromkeys(["tracing", "metrics", "logs", "operation_spans", "auto_configure"], False)


def create_app(settings: Settings, slot: Slot, on_shutdown: Callable[[], None] = lambda: None) -> FastAPI:
    """One worker's app, which answers with the model in `slot`."""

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
    )
    service = Service(settings, slot)
    _add_parsing(app, service, settings)
    _add_swapping(app, service, settings)
    _add_pages(app, service, settings)
    app.add_exception_handler(Refusal, _refuse)
    app.add_exception_handler(HTTPException, _refuse)
    app.add_middleware(Measured, metrics=service.metrics)
    if settings.origins:
        app.add_middleware(CORSMiddleware, allow_origins=settings.origins, allow_methods=["*"], allow_headers=["*"])
    return app


def _add_parsing(app: FastAPI, service: Service, settings: Settings) -> None:
    @app.post("/model/parse", openapi_extra=openapi.PARSE)
    async def parse(request: Request) -> Response:
        """The intent and entities of a text."""
        body = await read_body(request, settings.token)
        text = one_text(body)
        if request.query_params.get("emulation_mode"):
            raise Refusal(400, "emulation_mode is not supported. Replies have Rasa's own shape only.")
        parsing = service.parse([text], [body.get("expect")], wants_record(body), reference_time(body))
        [reply] = await while_connected(request, parsing)
        return _json(reply)

    @app.post("/model/parse/batch", openapi_extra=openapi.PARSE_BATCH)
    async def parse_batch(request: Request) -> Response:
        """A reply for each text, in order."""
        body = await read_body(request, settings.token)
        texts = several_texts(body)
        parsing = service.parse(texts, body.get("expect"), wants_record(body), reference_time(body))
        replies = await while_connected(request, parsing)
        written = await map_cooperatively(to_json, replies)
        return Response(f"[{', '.join(written)}]", media_type="application/json")

    @app.post("/model/explain", openapi_extra=openapi.EXPLAIN)
    async def explain(request: Request) -> Response:
        """Why the model answers a text as it does, as `dietlite explain --json` tells it."""
        body = await read_body(request, settings.token)
        return _json(await while_connected(request, service.explain(one_text(body), body.get("expect"))))


def _add_swapping(app: FastAPI, service: Service, settings: Settings) -> None:
    def require_enabled() -> None:
        if not (settings.model_folder and settings.token):
            raise Refusal(403, "Changing the model is off. Start the server with --model-dir and a token.")

    @app.put("/model", status_code=204, openapi_extra=openapi.SWAP)
    async def load_model(request: Request) -> Response:
        """Swaps in a model from the server's folder of models."""
        require_enabled()
        body = await read_body(request, settings.token)
        model_file = body.get("model_file")
        if not isinstance(model_file, str):
            raise Refusal(400, 'Expected a path under "model_file".')
        await service.swap(model_file)
        return Response(status_code=204)

    @app.delete("/model", status_code=204, openapi_extra=openapi.UNLOAD)
    async def unload_model(request: Request) -> Response:
        """Leaves the server without a model."""
        require_enabled()
        await require_token(request, settings.token)
        await service.swap(None)
        return Response(status_code=204)


def _add_pages(app: FastAPI, service: Service, settings: Settings) -> None:
    @app.get("/", response_class=PlainTextResponse)
    async def hello() -> str:
        return f"Hello from Rasa: {RASA_VERSION} (its API, served by dietlite {app.version}; see /playground)"

    @app.get("/version")
    async def version() -> dict[str, str]:
        return {"version": RASA_VERSION, "minimum_compatible_version": RASA_VERSION, "dietlite": app.version}

    @app.get("/status", openapi_extra=openapi.GUARDED)
    async def status(request: Request) -> Response:
        """The model in use."""
        await require_token(request, settings.token)
        loaded = service.slot.current()
        return _json({"model_file": loaded.name, "model_id": loaded.id, "num_active_training_jobs": 0})

    @app.get("/health")
    def health() -> Response:
        """200 if there is a model to answer with, and otherwise 503."""
        try:
            service.slot.current()
        except Refusal as refusal:
            raise Refusal(503, str(refusal)) from None
        return _json({"status": "ok"})

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        return Response(service.metrics.to_text(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/playground", response_class=HTMLResponse)
    def playground() -> str:
        return _PLAYGROUND.read_text("utf-8")


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    """Unlike FastAPI's own, it can carry a lone surrogate."""
    return Response(to_json(content), status, headers, "application/json")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json(Refusal(error.status_code, f"{error.detail}.").to_dict(), error.status_code, error.headers)
    assert isinstance(error, Refusal)
    if error.status == 503:
        return _json(error.to_dict(), error.status, {"Retry-After": "1"})
    return _json(error.to_dict(), error.status)
