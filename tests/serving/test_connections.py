"""Clients that send or read nothing, against servers on loopback."""

import asyncio
import logging
import resource
import socket
from contextlib import ExitStack, asynccontextmanager

import pytest
import uvicorn
from helpers import ROOT
from running_server import serving
from uvicorn.server import ServerState

from dietlite.serving import connections, settings
from dietlite.serving.server import RateLimit

REQUEST = b"GET /%s HTTP/1.1\r\nHost: x\r\n\r\n"


class TinyServer:
    """`/held` is answered once `may_answer` is set, and `/large` has more than the system's buffers hold."""

    def __init__(self):
        self.state = ServerState()
        self.may_answer = asyncio.Event()
        self.writers = []

    async def __call__(self, scope, receive, send):
        if scope["path"] == "/held":
            await self.may_answer.wait()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": bytes(30_000_000 if scope["path"] == "/large" else 1)})

    async def connect(self, sent=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers.append(writer)
        writer.write(sent)
        return reader

    async def until(self, condition):
        while not condition(self.state):
            await asyncio.sleep(0.005)


@asynccontextmanager
async def tiny_server():
    tiny = TinyServer()
    config = uvicorn.Config(tiny, ws="none", log_config=None, access_log=False, interface="asgi3")
    loop = asyncio.get_running_loop()
    listener = await loop.create_server(lambda: connections.Connection(config, tiny.state, {}), "127.0.0.1", 0)
    tiny.port = listener.sockets[0].getsockname()[1]
    async with listener, asyncio.timeout(20):
        yield tiny
        for writer in tiny.writers:
            writer.close()


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET / HT", REQUEST % b"" + b"GET", REQUEST % b"large", REQUEST % b"large" * 2],
    ids=["nothing", "half a head", "half a second head", "reads no reply", "reads none of two"],
)
def test_a_client_that_stalls_is_closed_and_one_that_waits_for_its_answer_is_not(sent, monkeypatch):
    monkeypatch.setattr(settings, "IDLE_SECONDS", 0.1)

    async def run():
        async with tiny_server() as server:
            waiting = await server.connect(REQUEST % b"held")
            await server.connect(sent)
            await server.until(lambda state: len(state.connections) == 2)
            await server.until(lambda state: len(state.connections) == 1)
            server.may_answer.set()
            assert await waiting.read(12) == b"HTTP/1.1 200"

    asyncio.run(run())


def test_at_the_cap_the_oldest_idle_connection_goes_and_without_one_the_new_one_is_refused(monkeypatch):
    monkeypatch.setattr(connections, "most_connections", lambda: 2)

    async def run():
        async with tiny_server() as server:
            first = await server.connect(REQUEST % b"held")
            await server.until(lambda state: len(state.tasks) == 1)
            silent = await server.connect()
            second = await server.connect(REQUEST % b"held")
            assert await silent.read() == b""
            await server.until(lambda state: len(state.tasks) == 2)
            refused = await server.connect()
            assert b'"code": 503' in await refused.read()
            server.may_answer.set()
            assert [await first.read(12), await second.read(12)] == [b"HTTP/1.1 200"] * 2

    asyncio.run(run())


@pytest.mark.parametrize("earlier", [0, 3], ids=["first request", "after others"])
@pytest.mark.parametrize(("excess", "status"), [(0, b"200"), (1, b"431"), (3_000_000, b"431")])
def test_headers_have_a_limit_for_each_request(excess, status, earlier):
    def request(size):
        return b"GET / HTTP/1.1\r\nA: ".ljust(size - 4, b"a") + b"\r\n\r\n"

    async def run():
        async with tiny_server() as server:
            reader = await server.connect()
            for _ in range(earlier):
                server.writers[0].write(request(settings.HEAD_BYTES))
                await reader.readuntil(b"\r\n0\r\n\r\n")
            server.writers[0].write(request(settings.HEAD_BYTES + excess))
            assert await reader.read(12) == b"HTTP/1.1 " + status

    asyncio.run(run())


@pytest.mark.slow
def test_more_silent_clients_than_open_files_neither_lock_others_out_nor_fill_the_log():
    def allow_few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    with serving(ROOT / "tests/saved/v2/diet", preexec_fn=allow_few_files) as server, ExitStack() as silent:
        assert server.parse("hello")[0] == 200
        for _ in range(400):
            silent.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=30))
        assert server.parse("hello")[0] == 200
        server.process.terminate()
        _, log = server.process.communicate()
    assert log.splitlines() == ["Warning: There are over 25 connections, so one is closed for each new one."] * 10


def test_a_line_that_repeats_is_logged_ten_times_a_minute_and_the_rest_are_counted():
    limit = RateLimit()

    def record(second, line=1):
        return logging.makeLogRecord({"msg": "Fault %d.", "args": (second,), "created": second, "lineno": line})

    records = [*map(record, range(50)), record(50, line=2), record(61), record(62)]
    assert [one.getMessage() for one in records if limit.filter(one)] == [
        *(f"Fault {second}." for second in range(10)),
        "Fault 50.",
        "Fault 61. (40 more like this were left out.)",
        "Fault 62.",
    ]
