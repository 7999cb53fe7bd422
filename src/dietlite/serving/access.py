"""Who may call the server: clients with the token, and of web pages only its own and those that --cors names.

A browser lets any page send a request to any address, loopback too. Such a request has the page's `Origin`. A page can
also read the answers if its owner points its name at the server's address (DNS rebinding). Then `Host` has that name.
"""

import ipaddress
from collections.abc import Awaitable, Callable
from hmac import compare_digest
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.types import ASGIApp, Receive, Scope, Send

from dietlite.serving.http_errors import HttpError
from dietlite.serving.settings import Settings

_PRIVATE_ENDINGS = (".localhost", ".internal")  # as in host.docker.internal; nobody can register such a name
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def token_check(secret: str) -> Callable[..., Awaitable[None]]:
    """A dependency for the routes that need the token. FastAPI runs it before it checks the body."""

    async def require_token(request: Request, bearer: _Bearer, token: str | None = None) -> None:
        body = await request.json()
        in_body = body.get("token") if isinstance(body, dict) else None  # where a Rasa assistant sends it
        for offered in (token, in_body, bearer and bearer.credentials):
            if isinstance(offered, str) and compare_digest(_to_bytes(offered), _to_bytes(secret)):
                return
        raise HttpError(401, 'The token is missing or wrong. Send it as ?token=..., or as "token" in the body.')

    return require_token


def _to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


class RefuseForeignPages:
    """ASGI middleware that answers 403 to a foreign `Host` or `Origin`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._origins = settings.origins
        self._hosts = settings.allowed_hosts
        self._own_names = {settings.host.lower(), *self._hosts, *(_split_url(origin)[0] for origin in self._origins)}
        # On other addresses, as in a container, there is no telling by which names the server is known.
        self._checks_host = (settings.on_loopback or bool(self._hosts)) and "*" not in self._hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        complaint = self._complaint(Request(scope)) if scope["type"] == "http" else None
        respond = HttpError(403, complaint).to_response() if complaint else self._app
        await respond(scope, receive, send)

    def _complaint(self, request: Request) -> str | None:
        name, port = _split_url("//" + request.headers.get("host", "localhost"))
        if self._checks_host and not (name in self._own_names or _is_private(name) or _is_proxied(request, port)):
            return f"The server does not answer to the name {name[:100]!r}. If it should, add it with --allow-host."
        origin = request.headers.get("origin")
        if origin and not ("*" in self._origins or origin in self._origins or self._is_own_page(request, origin)):
            return f"Pages from {origin[:100]!r} may not call the server. If they should, add that origin with --cors."
        return None

    def _is_own_page(self, request: Request, origin: str) -> bool:
        """Whether `origin` is the server's own. A proxy may have replaced `Host`, so other headers count too."""
        headers = request.headers
        if origin.partition("://")[2] in (headers.get("host"), headers.get("x-forwarded-host")):
            return True
        # Browsers send Sec-Fetch-Site only over HTTPS and to loopback. The playground sends X-Requested-With, which a
        # browser lets a foreign page do only after asking the server.
        return headers.get("sec-fetch-site") == "same-origin" or "x-requested-with" in headers


def _split_url(url: str) -> tuple[str, int]:
    """The host's name in lower case, and the port. A malformed address is kept whole, as a name that matches none."""
    try:
        parts = urlsplit(url)
        return (parts.hostname or "").removesuffix("."), parts.port or 80
    except ValueError:
        return f"{url.removeprefix('//')}.", 80


def _is_private(name: str) -> bool:
    """Whether no site on the internet can have this name: an address, or a name such as `localhost` or `nlu`."""
    if "." not in name or name.endswith(_PRIVATE_ENDINGS):
        return True
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_proxied(request: Request, port: int) -> bool:
    """Whether a reverse proxy has passed on its own public name as `Host`.

    A page could add a proxy's headers itself, but to reach the server without a proxy it has to name the server's port.
    """
    _, own_port = request.scope["server"]
    speaks_as_nginx = request.scope["http_version"] == "1.0"  # which no browser does
    return port != own_port and (speaks_as_nginx or any(header in request.headers for header in _PROXY_HEADERS))
