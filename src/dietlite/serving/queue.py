"""Parses in a thread of its own, so that the server goes on listening. Requests that wait are parsed together."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dietlite.errors import DataError
from dietlite.inference.model import Model
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import BATCH_TEXTS, QUEUE_CHARACTERS, QUEUE_TEXTS
from dietlite.serving.slot import Slot

Replies = list[dict[str, Any]]


class Queue:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Sequence[str], asyncio.Future[Replies]]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._texts = self._characters = 0

    async def parse(self, texts: Sequence[str]) -> Replies:
        count, characters = max(len(texts), 1), sum(map(len, texts))
        if self._texts + count > QUEUE_TEXTS or self._characters + characters > QUEUE_CHARACTERS:
            raise Refusal(503, "Too many texts are waiting. Try again in a moment.")
        self._waiting.append((texts, future := asyncio.get_running_loop().create_future()))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._texts, self._characters = self._texts + count, self._characters + characters
        try:
            return await future
        finally:
            self._texts, self._characters = self._texts - count, self._characters - characters

    async def _work(self) -> None:
        while self._waiting:
            taken, count = [], 0
            while self._waiting and count < BATCH_TEXTS:
                taken.append(self._waiting.popleft())
                count += len(taken[-1][0])
            results = await asyncio.wrap_future(self._thread.submit(self._answer, [texts for texts, _ in taken]))
            for (_, future), result in zip(taken, results, strict=True):
                if future.done():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    def _answer(self, requests: Sequence[Sequence[str]]) -> list[Replies | Exception]:
        try:
            return list(_parse_together(self._slot.current().model, requests))
        except Exception as error:
            if len(requests) > 1:  # one request's fault is not the others'
                return [result for texts in requests for result in self._answer([texts])]
            return [Refusal(400, str(error)) if isinstance(error, DataError) else error]


def _parse_together(model: Model, requests: Sequence[Sequence[str]]) -> list[Replies]:
    predictions = iter(model.parse_batch(text for texts in requests for text in texts))
    return [[next(predictions).to_dict() for _ in texts] for texts in requests]
