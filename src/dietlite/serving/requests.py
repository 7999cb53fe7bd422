"""Reads and checks what a client sends."""

import asyncio
import json
from hmac import compare_digest
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect

from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import BATCH_TEXTS, BODY_BYTES, BODY_SECONDS, TEXT_CHARACTERS


async def read_body(request: Request, token: str | None) -> dict[str, Any]:
    """A JSON object from a client that has the token. A Rasa assistant sends that in the body."""
    content = await _read(request)
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = None
    require_token(request, token, body.get("token") if isinstance(body, dict) else None)
    if not isinstance(body, dict):
        raise Refusal(400, 'Expected a JSON object in the body, such as {"text": "hello"}.')
    return body


async def _read(request: Request) -> bytes:
    too_large = Refusal(413, f"The body is over the limit of {BODY_BYTES:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 12 or int(declared) > BODY_BYTES):
        raise too_large
    content = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                content += chunk
                if len(content) > BODY_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, f"The body did not arrive whole within {BODY_SECONDS} s.") from None
    return bytes(content)


def require_token(request: Request, token: str | None, in_body: Any = None) -> None:
    if token is None:
        return
    bearer = request.headers.get("authorization", "").partition(" ")[2]
    offered = (one for one in (request.query_params.get("token"), in_body, bearer) if isinstance(one, str))
    if not any(
        compare_digest(one.encode("utf-8", "surrogatepass"), token.encode("utf-8", "surrogatepass")) for one in offered
    ):
        raise Refusal(401, 'The token is missing or wrong. Send it as ?token=..., or as "token" in the body.')


def one_text(body: dict[str, Any]) -> str:
    text = body.get("text")
    return _checked(text[0] if isinstance(text, list) and text else text, '"text"')  # of a list, Rasa takes the first


def several_texts(body: dict[str, Any]) -> list[str]:
    if not isinstance(texts := body.get("texts"), list):
        raise Refusal(400, 'Expected a list of strings under "texts".')
    if len(texts) > BATCH_TEXTS:
        raise Refusal(413, f"There are {len(texts):,} texts, and the limit is {BATCH_TEXTS}.")
    return [_checked(text, f'"texts"[{index}]') for index, text in enumerate(texts)]


def _checked(text: Any, name: str) -> str:
    if not isinstance(text, str):
        raise Refusal(400, f"Expected a string as {name}.")
    if len(text) > TEXT_CHARACTERS:
        raise Refusal(413, f"{name} has {len(text):,} characters, and the limit is {TEXT_CHARACTERS:,}.")
    return text
