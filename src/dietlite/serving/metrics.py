"""Counts and times for Prometheus, and the 500 for a request that fails."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from uuid import uuid4

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess, values
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dietlite.arithmetic import rounded
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK
from dietlite.serving.http_errors import internal_error
from dietlite.serving.shared_folder import SharedFolder

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
_CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


class Metrics:
    """The counts of a server with one worker. `SharedMetrics` is for several."""

    def __init__(self) -> None:
        registry = CollectorRegistry()
        self._registry = registry
        self.requests = Counter("dietlite_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "dietlite_request_seconds", "Time to answer.", ["route"], registry=registry, buckets=_SECONDS
        )
        self.texts = Counter("dietlite_texts", "Texts parsed.", registry=registry)
        self.fallbacks = Counter("dietlite_fallbacks", "Texts answered with nlu_fallback.", registry=registry)
        self.fallback_reasons = Counter(
            "dietlite_fallback_reasons", "Fallbacks by reason.", ["reason"], registry=registry
        )
        self.intents = Counter("dietlite_intents", "Texts answered with each intent.", ["intent"], registry=registry)
        self.confidence = Histogram(
            "dietlite_confidence", "Of the best intent, before the fallback.", registry=registry, buckets=_CONFIDENCES
        )
        self.message_log_failures = Counter(
            "dietlite_message_log_failures", "Texts that could not be logged.", registry=registry
        )
        self.duckling_failures = Counter("dietlite_duckling_failures", "Texts that Duckling missed.", registry=registry)
        self.llm_answers = Counter("dietlite_llm_answers", "Texts that the LLM decided.", registry=registry)
        self.llm_failures = Counter(
            "dietlite_llm_failures", "Texts for which the LLM gave no answer.", ["reason"], registry=registry
        )

    def count_answers(self, docs: Iterable[Doc]) -> None:
        """Counts the answers to plain texts. A shortcut's intent could be any name that a client makes up."""
        for doc in docs:
            if doc.intent.name is None:  # the text is blank, or the model knows no intents
                continue
            for intent in doc.intents or [doc.intent]:
                self.intents.labels(intent.name).inc()
            ranked = (confidence for name, confidence in doc.confidences.items() if name != FALLBACK)
            self.confidence.observe(rounded(next(ranked, 0)))
            if doc.intent.name == FALLBACK:
                self.fallbacks.inc()
            if doc.fallback_reason:
                self.fallback_reasons.labels(doc.fallback_reason).inc()

    def count_second_opinions(self, docs: Iterable[Doc]) -> None:
        """Counts what the LLM answered, and what it failed to."""
        for doc in docs:
            if doc.decided_by:
                self.llm_answers.inc()
            if doc.llm_failure:
                self.llm_failures.labels(doc.llm_failure).inc()

    def to_text(self) -> bytes:
        """The counts, in Prometheus's format."""
        return generate_latest(_WithFallbackRate(self._registry))


class SharedMetrics(Metrics):
    """One worker's counts, in files of the shared folder. PROMETHEUS_MULTIPROC_DIR must name that folder."""

    def __init__(self, folder: SharedFolder) -> None:
        self._folder = folder
        self._file_name = uuid4().hex
        values.ValueClass = values.MultiProcessValue(lambda: self._file_name)
        super().__init__()
        self._hold_files()

    def begin_new_files(self) -> None:
        """Goes on counting in new files, as it must once the earlier ones were removed. Copies keep their counts."""
        self._file_name = uuid4().hex
        self.texts.inc(0)  # at which the library opens them
        self._hold_files()

    def _hold_files(self) -> None:
        self._folder.hold(self._folder.path.glob(f"*_{self._file_name}.db"))

    def to_text(self) -> bytes:
        """The sums over all workers."""
        self._folder.wait_until_whole()
        of_all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(of_all_workers)
        return generate_latest(_WithFallbackRate(of_all_workers))


class _WithFallbackRate(Collector):
    """Adds the fallback rate, computed from the summed counts. The workers' own rates could not be added up."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._registry = registry

    def collect(self) -> Iterator[Metric]:
        totals: dict[str, float] = {}
        for metric in self._registry.collect():
            totals |= {sample.name: sample.value for sample in metric.samples}
            yield metric
        rate = totals.get("dietlite_fallbacks_total", 0) / max(totals.get("dietlite_confidence_count", 0), 1)
        yield GaugeMetricFamily("dietlite_fallback_rate", "The share of fallbacks since the server started.", rate)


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
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # a panic in a library written in Rust is no Exception
            response = internal_error(error).to_response()
            if status is None:
                await response(scope, receive, note_status)
        route = getattr(scope.get("route"), "path", "other")  # never the client's own path, which could be anything
        self._metrics.requests.labels(route, status).inc()
        self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
