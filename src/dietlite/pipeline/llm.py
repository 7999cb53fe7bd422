"""A client for OpenAI's chat protocol, which vLLM, Ollama and llama.cpp speak too. It asks for one of some intents.

It is imported only when an LLM is named. It uses httpx2 and not OpenAI's SDK, which by default follows redirects,
retries, and takes addresses and headers from the environment.
"""

import hashlib
import ipaddress
import json
import os
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import httpx2

from dietlite.errors import ConfigError, LlmError
from dietlite.files import to_json

KEY_VARIABLE = "DIETLITE_LLM_KEY"
_ANSWERS_KEPT = 20_000
_REPLY_BYTES = 1_000_000
_CODE_BLOCK = re.compile(r"\A```(?:json)?|```\Z")  # around the answer, where a server does not enforce the schema
_ADVICE = {
    3: "Redirects are not followed, so give the final URL.",
    4: f"Check the URL, which usually ends in /v1, the model's name and {KEY_VARIABLE}.",
}


class Llm:
    """One model on one server. Several threads may share it.

    Args:
        url: The server's base, such as `http://127.0.0.1:8080/v1`.
        model: The name by which the server knows the model.
        timeout: The seconds to wait for an answer.
    """

    def __init__(self, url: str, model: str, timeout: float) -> None:
        self._url = _endpoint(url)
        self._model = model
        self._timeout = timeout
        self._client = httpx2.Client(
            headers={"Content-Type": "application/json", **_authorization()},
            timeout=timeout,
            follow_redirects=False,
            limits=httpx2.Limits(max_connections=None),
            # A proxy that the environment names could read plain HTTP, and has another loopback than this machine.
            trust_env=self._url.scheme == "https" and not _is_loopback(self._url.host),
        )
        self._sampling: dict[str, Any] = {"temperature": 0}
        self._answers: OrderedDict[bytes, Future[str]] = OrderedDict()  # with those on their way; the latest last
        self._lock = threading.Lock()

    def choose(self, instructions: str, message: str, choices: Sequence[str]) -> str:
        """One of the choices. A message with the same choices is asked about once, even by threads at the same time.

        Raises:
            LlmError: If there is no such answer. That is not remembered.
        """
        key = hashlib.sha256(to_json([message, sorted(choices)]).encode()).digest()
        own: Future[str] = Future()
        with self._lock:
            answer = self._answers.setdefault(key, own)
            self._answers.move_to_end(key)
            if len(self._answers) > _ANSWERS_KEPT:
                self._answers.popitem(last=False)
        if answer is own:
            try:
                reply = self._ask(_request(self._model, instructions, message, choices))
                own.set_result(_read_choice(reply, choices))
            except BaseException as error:  # whatever it is, the threads that wait must hear of it
                with self._lock:
                    self._answers.pop(key, None)
                own.set_exception(error)
        return answer.result()

    def _ask(self, request: dict[str, Any]) -> bytes:
        deadline = time.monotonic() + self._timeout
        status, reply = self._post(request | self._sampling, deadline)
        if status == 400 and b"temperature" in reply:  # OpenAI's reasoning models take only their default
            status, reply = self._post(request, deadline)
            if status == 200:
                self._sampling = {}
        if status == 429:
            raise LlmError("rate_limit", "The LLM's server answered 429: it has too many requests, or no credit.")
        if status != 200:  # its own words are not shown, as they may quote the key or the message
            raise LlmError("error", f"The LLM's server answered {status}. {_ADVICE.get(status // 100, '')}".strip())
        return reply

    def _post(self, request: dict[str, Any], deadline: float) -> tuple[int, bytes]:
        too_slow = LlmError("timeout", f"The LLM did not answer within {self._timeout:g} s. See --llm-timeout.")
        reply = bytearray()
        try:
            with self._client.stream("POST", self._url, content=to_json(request).encode()) as response:
                for chunk in response.iter_bytes():
                    reply += chunk
                    if time.monotonic() > deadline:  # some servers send blanks while the model thinks
                        raise too_slow
                    if len(reply) > _REPLY_BYTES:
                        raise LlmError("nonsense", f"The LLM's answer has over {_REPLY_BYTES:,} bytes.")
        except httpx2.TimeoutException:
            raise too_slow from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            problem = f"There is no answer from the LLM's server on {self._url.host} ({type(error).__name__})."
            raise LlmError("unreachable", problem) from None
        return response.status_code, bytes(reply)


def _request(model: str, instructions: str, message: str, choices: Sequence[str]) -> dict[str, Any]:
    """It sets no limit on tokens: the schema bounds the answer, and the servers differ on that field's name."""
    schema = {
        "type": "object",
        "properties": {"intent": {"type": "string", "enum": list(choices)}},
        "required": ["intent"],
        "additionalProperties": False,
    }
    return {
        "model": model,
        "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": message}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "intent", "strict": True, "schema": schema}},
    }


def _read_choice(reply: bytes, choices: Sequence[str]) -> str:
    try:
        content = json.loads(reply)["choices"][0]["message"]["content"]
        choice = json.loads(_CODE_BLOCK.sub("", content.strip()))["intent"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise LlmError(
            "nonsense", 'The LLM did not answer {"intent": ...}. Does its server take JSON schemas?'
        ) from None
    if choice not in choices:
        raise LlmError("nonsense", "The LLM answered with an intent that it was not offered.")
    return choice


def _endpoint(base: str) -> httpx2.URL:
    mistake = ConfigError("The LLM's URL begins with http:// or https:// and a host, as in http://127.0.0.1:8080/v1.")
    try:
        url = httpx2.URL(base.strip())
    except httpx2.InvalidURL:
        raise mistake from None
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 2**16:
        raise mistake
    if url.userinfo:
        raise ConfigError(f"The LLM's URL must hold no name or password. Put the key into {KEY_VARIABLE}.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")


def _authorization() -> dict[str, str]:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{KEY_VARIABLE} has a character that no key has, such as a line break. Copy it again.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return f".{host}".endswith(".localhost")
