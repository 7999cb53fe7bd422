"""Parses in threads, so that the server goes on listening. Short requests have a lane in which they pass long ones."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice, repeat
from typing import Any

from dietlite.errors import DataError
from dietlite.inference.model import Model
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import BATCH_TEXTS, QUEUE_CHARACTERS, QUEUE_TEXTS, SHORT_CHARACTERS, SLICE_CHARACTERS

Replies = list[dict[str, Any]]
Expects = Sequence[tuple[str, ...]]  # for each text, the entity types that the bot has asked for
_Slice = Sequence[tuple[str, tuple[str, ...], datetime | None]]  # texts, each with its expected types and its present


class Lanes:
    """The two lanes of one worker."""

    def __init__(self) -> None:
        self._short = _Lane()
        self._long = _Lane()

    async def parse(
        self, model: Model, texts: Sequence[str], expects: Expects = (), now: datetime | None = None
    ) -> Replies:
        """A reply for each text. If the caller is cancelled, the texts that still wait are dropped."""
        if not texts:
            return []
        expects = expects or [()] * len(texts)
        if _characters(texts) <= SHORT_CHARACTERS:
            return await self._short.parse(model, texts, expects, now)
        return await self._long.parse(model, texts, expects, now)


@dataclass
class _Job:
    """One request. It keeps its model, so that a swap cannot give it replies from two."""

    model: Model
    texts: Sequence[str]
    expects: Expects
    now: datetime | None
    result: asyncio.Future[Replies]
    replies: Replies = field(default_factory=list)  # those that are ready

    def next_slice(self) -> Sequence[str]:
        """As many of the remaining texts as fit into a slice, and at least one."""
        start = len(self.replies)
        stop = start + 1
        characters = len(self.texts[start])
        while stop < len(self.texts) and characters + len(self.texts[stop]) <= SLICE_CHARACTERS:
            characters += len(self.texts[stop])
            stop += 1
        return self.texts[start:stop]


class _Lane:
    """A queue and its thread. Jobs take turns, a slice at a time, and small slices are parsed together."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._jobs: deque[_Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._waiting_texts = 0
        self._waiting_characters = 0

    async def parse(self, model: Model, texts: Sequence[str], expects: Expects, now: datetime | None) -> Replies:
        characters = _characters(texts)
        if self._waiting_texts + len(texts) > QUEUE_TEXTS or self._waiting_characters + characters > QUEUE_CHARACTERS:
            raise Refusal(503, "Too many texts are waiting. Try again in a moment.")
        job = _Job(model, texts, expects, now, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        self._waiting_texts += len(texts)
        self._waiting_characters += characters
        try:
            return await job.result
        finally:
            self._waiting_texts -= len(texts)
            self._waiting_characters -= characters

    async def _work(self) -> None:
        while jobs := self._take_turn():
            slices = [list(zip(job.next_slice(), job.expects[len(job.replies) :], repeat(job.now))) for job in jobs]
            outcomes = await asyncio.wrap_future(self._thread.submit(_parse_slices, jobs[0].model, slices))
            for job, outcome in zip(jobs, outcomes, strict=True):
                self._advance(job, outcome)

    def _take_turn(self) -> list[_Job]:
        """The jobs at the front that have the same model, until their slices are enough for one call of it."""
        taken: list[_Job] = []
        texts: list[str] = []
        characters = 0
        while self._jobs and len(texts) < BATCH_TEXTS and characters < SLICE_CHARACTERS:
            if taken and self._jobs[0].model is not taken[0].model:
                break
            job = self._jobs.popleft()
            if not job.result.cancelled():
                taken.append(job)
                next_slice = job.next_slice()
                texts += next_slice
                characters += _characters(next_slice)
        return taken

    def _advance(self, job: _Job, outcome: Replies | Exception) -> None:
        if job.result.cancelled():
            return
        if isinstance(outcome, Exception):
            job.result.set_exception(outcome)
            return
        job.replies += outcome
        if len(job.replies) == len(job.texts):
            job.result.set_result(job.replies)
        else:
            self._jobs.append(job)


def _parse_slices(model: Model, slices: Sequence[_Slice]) -> list[Replies | Exception]:
    """The replies to each slice, or its error. One request's fault is not the others'."""
    try:
        return list(_parse_together(model, slices))
    except Exception as error:
        if len(slices) > 1:
            return [_parse_slices(model, [texts])[0] for texts in slices]
        if isinstance(error, DataError):
            return [Refusal(400, str(error))]
        return [error]


def _parse_together(model: Model, slices: Sequence[_Slice]) -> list[Replies]:
    texts, expects, nows = zip(*chain.from_iterable(slices), strict=True)
    predictions = model.parse_batch(texts, expect=expects, now=nows)
    replies = (prediction.to_dict() for prediction in predictions)
    return [list(islice(replies, len(texts))) for texts in slices]


def _characters(texts: Sequence[str]) -> int:
    return sum(len(text) for text in texts)
