"""Counts and times for Prometheus, and the last resort for a request that fails."""

import logging
import os
import time
import traceback

from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dietlite.serving.refusals import Refusal

log = logging.getLogger(__name__)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Metrics:
    """One worker's counts."""

    def __init__(self) -> None:
        registry = CollectorRegistry()
        self._registry = registry
        self.requests = Counter("dietlite_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "dietlite_request_seconds", "Time to answer.", ["route"], registry=registry, buckets=_SECONDS
        )
        self.texts = Counter("dietlite_texts", "Texts parsed.", registry=registry)
        self.fallbacks = Counter("dietlite_fallbacks", "Texts answered with nlu_fallback.", registry=registry)
        self.duckling_failures = Counter("dietlite_duckling_failures", "Texts that Duckling missed.", registry=registry)

    def to_text(self) -> bytes:
        """The counts of all workers, in Prometheus's format."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        of_all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(of_all_workers)
        return generate_latest(of_all_workers)


class Measured:
    """ASGI middleware that counts and times each request, and answers 500 for one that fails."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        status = None

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        except Exception as error:  # logged without its message, which may quote a user's text
            log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            if status is None:
                response = JSONResponse(Refusal(500, "dietlite failed. See its log.").to_dict(), 500)
                await response(scope, receive, note_status)
        route = getattr(scope.get("route"), "path", "other")  # never the client's own path, which could be anything
        self._metrics.requests.labels(route, status).inc()
        self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
