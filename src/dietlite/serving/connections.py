"""Limits on connections: their number, how long they may be idle, and the size of a request's headers."""

import asyncio
import logging
import socket
import sys
from functools import cache
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from dietlite.serving import settings
from dietlite.serving.http_errors import HttpError

log = logging.getLogger(__name__)

_ACCEPTED_AT_ONCE = 8
_SPARE_FILES = 128  # for the model, Duckling, and connections that are accepted but not yet counted


@cache
def most_connections() -> int:
    """The cap for this process, which stays under the system's limit on its open files."""
    if sys.platform == "win32":
        return 512 - _SPARE_FILES  # all that select() can watch there
    import resource

    open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if open_files == resource.RLIM_INFINITY:
        return settings.CONNECTIONS
    return min(settings.CONNECTIONS, max(open_files - _SPARE_FILES, open_files // 4))


class EventLoop(asyncio.SelectorEventLoop):
    """An event loop that accepts a few connections at a time, so that the cap holds. asyncio takes all at once."""

    async def create_server(self, *arguments: Any, sock: socket.socket, backlog: int, **keywords: Any) -> Any:  # type: ignore[override]
        server = await super().create_server(*arguments, sock=sock, backlog=_ACCEPTED_AT_ONCE, **keywords)
        sock.listen(backlog)  # the system still holds that many
        return server


class Connection(HttpToolsProtocol):
    """uvicorn's connection, with caps on their number and on headers, and a time limit for an idle client."""

    _timer: asyncio.TimerHandle | None = None
    _head_bytes = 0  # received since the last headers ended, or since the last piece of a body

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()
        if len(self.connections) > most_connections():
            self._make_room()

    def data_received(self, data: bytes) -> None:
        """Feeds the parser no more than the limit on headers allows. It would keep a header of any length."""
        while data and self._head_bytes < settings.HEAD_BYTES and not self.transport.is_closing():
            room = settings.HEAD_BYTES - self._head_bytes
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._head_bytes == settings.HEAD_BYTES:
                self._refuse_headers()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._restart_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not self._is_lost():
            self._restart_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _is_lost(self) -> bool:
        return self not in self.connections

    def _waits_for_client(self) -> bool:
        """Whether it is the client's turn. Only then does the idle timeout run."""
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            return True
        return self.cycle.more_body and not self.pipeline

    def _restart_timer(self) -> None:
        self._stop_timer()
        self._last_progress = self.loop.time()
        self._unsent_bytes = self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(settings.IDLE_SECONDS, self._close_if_idle)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _close_if_idle(self) -> None:
        is_reading_slowly = 0 < self.transport.get_write_buffer_size() < self._unsent_bytes
        if self._waits_for_client() and not is_reading_slowly:
            self.transport.abort()
        else:
            self._restart_timer()

    def _make_room(self) -> None:
        """Closes the connection that has been idle longest, so that silent clients cannot lock out the others."""
        log.warning("There are over %d connections, so one is closed for each new one.", most_connections())
        others = [other for other in self.connections if isinstance(other, Connection) and other is not self]
        idle = [other for other in others if other._waits_for_client()]
        if idle:
            oldest = min(idle, key=lambda other: other._last_progress)
            self.connections.discard(oldest)  # now, as the next one may be counted before this one has closed
            oldest.transport.abort()
        else:
            self._write_last(HttpError(503, "There are too many connections. Try again in a moment."))
            self.transport.close()

    def _refuse_headers(self) -> None:
        if self.cycle and not self.cycle.response_complete:  # an error would pass for the earlier request's answer
            self.transport.abort()
            return
        self._write_last(HttpError(431, f"The headers are over the limit of {settings.HEAD_BYTES:,} bytes."))
        self.transport.write_eof()  # closing would reset a client that is still sending, before it could read why

    def _write_last(self, error: HttpError) -> None:
        response = error.to_response()
        headers = [b"%s: %s\r\n" % header for header in (*response.raw_headers, (b"connection", b"close"))]
        self.transport.write(b"".join([STATUS_LINE[error.status_code], *headers, b"\r\n", response.body]))
