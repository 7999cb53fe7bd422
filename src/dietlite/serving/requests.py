"""Reads and checks what a client sends."""

import asyncio
import json
from collections.abc import Coroutine
from datetime import datetime
from hmac import compare_digest
from typing import Any, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from dietlite.errors import DataError
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import BATCH_TEXTS, BODY_BYTES, BODY_SECONDS, TEXT_CHARACTERS
from dietlite.values.options import read_now

_Result = TypeVar("_Result")


async def read_body(request: Request, token: str | None) -> dict[str, Any]:
    """The JSON object in the body, from a client that has the token."""
    body = await _read_object(request)
    _check_token(request, body, token)
    if body is None:
        raise Refusal(400, 'Expected a JSON object in the body, such as {"text": "hello"}.')
    return body


async def require_token(request: Request, token: str | None) -> None:
    """For a route that needs no body. The token may come in one all the same."""
    if token is not None:
        _check_token(request, await _read_object(request), token)


async def while_connected(request: Request, work: Coroutine[Any, Any, _Result]) -> _Result:
    """The result of `work`, which is cancelled if the client hangs up. The body must have been read."""
    working = asyncio.create_task(work)
    hanging_up = asyncio.ensure_future(request.receive())  # after the body, that is all there is to receive
    try:
        await asyncio.wait([working, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise Refusal(499, "The client hung up.")  # nginx's status for that; only /metrics shows it
    finally:
        working.cancel()
        hanging_up.cancel()


async def _read_object(request: Request) -> dict[str, Any] | None:
    content = await _read(request)
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None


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


def _check_token(request: Request, body: dict[str, Any] | None, token: str | None) -> None:
    if token is None:
        return
    in_query = request.query_params.get("token")
    in_body = (body or {}).get("token")  # where a Rasa assistant sends it
    _, _, as_bearer = request.headers.get("authorization", "").partition(" ")
    for offered in (in_query, in_body, as_bearer):
        if isinstance(offered, str) and compare_digest(_to_bytes(offered), _to_bytes(token)):
            return
    raise Refusal(401, 'The token is missing or wrong. Send it as ?token=..., or as "token" in the body.')


def _to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def one_text(body: dict[str, Any]) -> str:
    """The text of a request to /model/parse."""
    text = body.get("text")
    if isinstance(text, list) and text:
        text = text[0]  # as Rasa does
    return _checked(text, '"text"')


def several_texts(body: dict[str, Any]) -> list[str]:
    """The texts of a request to /model/parse/batch."""
    texts = body.get("texts")
    if not isinstance(texts, list):
        raise Refusal(400, 'Expected a list of strings under "texts".')
    if len(texts) > BATCH_TEXTS:
        raise Refusal(413, f"There are {len(texts):,} texts, and the limit is {BATCH_TEXTS}.")
    return [_checked(text, f'"texts"[{index}]') for index, text in enumerate(texts)]


def wants_record(body: dict[str, Any]) -> bool:
    """Whether a request's texts count in the metrics and go into the message log. A trial's do not."""
    record = body.get("record", True)
    if not isinstance(record, bool):
        raise Refusal(400, 'Expected true or false as "record".')
    return record


def reference_time(body: dict[str, Any]) -> datetime | None:
    """What "tomorrow" counts from, if the client says."""
    written = body.get("reference_time")
    try:
        return None if written is None else read_now(written, '"reference_time"')
    except DataError as error:
        raise Refusal(400, str(error)) from None


def _checked(text: Any, name: str) -> str:
    if not isinstance(text, str):
        raise Refusal(400, f"Expected a string as {name}.")
    if len(text) > TEXT_CHARACTERS:
        raise Refusal(413, f"{name} has {len(text):,} characters, and the limit is {TEXT_CHARACTERS:,}.")
    return text
