"""Which `Host` and `Origin` a server takes. The requests are made in memory, as if they had come to port 5005."""

import asyncio

import pytest
from starlette.responses import Response

from dietlite.serving.access import RefuseForeignPages
from dietlite.serving.settings import Settings

PROXIED = {"host": "bot.example.org", "x-forwarded-for": "192.0.2.1"}
EVERY_INTERFACE = {"host": "0.0.0.0", "on_loopback": False}


def status_of(headers, **settings):
    headers = {"host": "127.0.0.1:5005", **headers}
    scope = {"type": "http", "server": ("127.0.0.1", 5005), "http_version": headers.pop("version", "1.1")}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(RefuseForeignPages(Response(), Settings("model", **settings))(scope, None, send))
    return sent[0]["status"]


ANSWERED = {
    "curl": ({}, {}),
    "IPv6": ({"host": "[::1]:5005"}, {}),
    "the playground": ({"host": "localhost:5005", "origin": "http://localhost:5005"}, {}),
    "a tunnel": ({"host": "LOCALHOST.:8080"}, {}),
    "from a container": ({"host": "host.docker.internal:5005"}, {}),
    "in a container": ({"host": "nlu.prod.svc.cluster.local:5005"}, EVERY_INTERFACE),
    "a mapped port": ({"host": "pc.example.org:81", "origin": "http://pc.example.org:81"}, EVERY_INTERFACE),
    "nginx with an upstream": ({"host": "backend"}, {}),
    "nginx with Host $host": ({"host": "bot.example.org", "version": "1.0"}, {}),
    "a proxy that says so": (PROXIED, {}),
    "a silent proxy": ({"host": "bot.example.org"}, {"allowed_hosts": ["bot.example.org"]}),
    "any name": ({"host": "bot.example.org:5005"}, {"allowed_hosts": ["*"]}),
    "a page beside it": (PROXIED | {"origin": "https://bot.example.org"}, {}),
    "the same with Host replaced": ({"origin": "https://bot.example.org", "sec-fetch-site": "same-origin"}, {}),
    "the same over HTTP": ({"origin": "http://bot.example.org", "x-forwarded-host": "bot.example.org"}, {}),
    "the playground behind nginx": ({"origin": "http://bot.example.org:81", "x-requested-with": "playground"}, {}),
    "--cors": ({"origin": "https://shop.example"}, {"origins": ["https://shop.example"]}),
    "--cors *": ({"origin": "null"}, {"origins": ["*"]}),
}
REFUSED = {
    "a rebound name": ({"host": "foreign.example:5005", "origin": "http://foreign.example:5005"}, {}),
    "without a port": ({"host": "foreign.example"}, {}),
    "with a closing dot": ({"host": "foreign.example.:5005"}, {}),
    "with a proxy's header": (PROXIED | {"host": "foreign.example:5005", "x-requested-with": "a"}, {}),
    "with --cors *": ({"host": "foreign.example:5005"}, {"origins": ["*"]}),
    "a look-alike": ({"host": "localhost.foreign.example:5005"}, {}),
    "malformed": ({"host": "[:5005"}, {}),
    "not --allow-host": ({"host": "foreign.example:5005"}, EVERY_INTERFACE | {"allowed_hosts": ["bot.example.org"]}),
    "a foreign page": ({"origin": "https://foreign.example", "sec-fetch-site": "cross-site"}, {}),
    "on every interface": ({"origin": "https://foreign.example"}, EVERY_INTERFACE),
    "through a proxy": (PROXIED | {"origin": "https://foreign.example"}, {}),
    "another port": ({"origin": "http://127.0.0.1:3000", "sec-fetch-site": "same-site"}, {}),
    "a sandboxed page": ({"origin": "null"}, {}),
    "not --cors": ({"origin": "https://foreign.example"}, {"origins": ["https://shop.example"]}),
}


@pytest.mark.parametrize(("headers", "settings"), ANSWERED.values(), ids=ANSWERED)
def test_clients_proxies_and_own_pages_are_answered(headers, settings):
    assert status_of(headers, **settings) == 200


@pytest.mark.parametrize(("headers", "settings"), REFUSED.values(), ids=REFUSED)
def test_a_foreign_host_or_origin_is_refused(headers, settings):
    assert status_of(headers, **settings) == 403
