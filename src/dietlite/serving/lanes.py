"""Runs the model in threads, so that the server goes on listening.

Short requests, long requests and explanations have a lane each, so that none of them waits for a slower kind.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from dietlite.errors import DataError
from dietlite.model import Model
from dietlite.serving.explaining import StoppableExplainer
from dietlite.serving.http_errors import HttpError, internal_error
from dietlite.serving.settings import (
    BATCH_TEXTS,
    QUEUE_CHARACTERS,
    QUEUE_EXPLANATIONS,
    QUEUE_TEXTS,
    SHORT_CHARACTERS,
    SLICE_CHARACTERS,
)

Replies = list[dict[str, Any]]
_Result = TypeVar("_Result")


class Message(NamedTuple):
    """A text, and its values for the keyword arguments of `parse_batch`, such as `expect`."""

    text: str
    options: Mapping[str, Any] = {}


class Lanes:
    """The lanes of one worker. If a caller is cancelled, the rest of its work is dropped."""

    def __init__(self) -> None:
        self._short = _Lane()
        self._long = _Lane()
        self._explaining = ThreadPoolExecutor(1)
        self._waiting_explanations = 0

    async def parse(self, model: Model, messages: Sequence[Message]) -> Replies:
        """A reply for each message."""
        if not messages:
            return []
        lane = self._short if _characters(messages) <= SHORT_CHARACTERS else self._long
        return await lane.parse(model, messages)

    async def explain(self, explainer: StoppableExplainer, text: str, expect: Sequence[str] | None) -> dict[str, Any]:
        """Why the model answers a text as it does."""
        if self._waiting_explanations >= QUEUE_EXPLANATIONS:
            raise HttpError(503, "Too many texts are waiting to be explained. Try again in a moment.")
        stop = threading.Event()
        self._waiting_explanations += 1
        try:
            outcome = await asyncio.wrap_future(self._explaining.submit(_attempt, explainer, text, expect, stop))
        finally:
            self._waiting_explanations -= 1
            stop.set()
        if isinstance(outcome, HttpError):
            raise outcome
        return outcome


@dataclass
class _Job:
    """One request. It keeps its model, so that a swap cannot give it replies from two."""

    model: Model
    messages: Sequence[Message]
    result: asyncio.Future[Replies]
    replies: Replies = field(default_factory=list)  # those that are ready

    def next_slice(self) -> Sequence[Message]:
        """As many of the remaining messages as fit into a slice, and at least one."""
        remaining = self.messages[len(self.replies) :]
        characters = 0
        for count, message in enumerate(remaining):
            characters += len(message.text)
            if count and characters > SLICE_CHARACTERS:
                return remaining[:count]
        return remaining


class _Lane:
    """A queue and its thread. Jobs take turns, a slice at a time, and small slices are parsed together."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._jobs: deque[_Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._waiting_texts = 0
        self._waiting_characters = 0

    async def parse(self, model: Model, messages: Sequence[Message]) -> Replies:
        texts = len(messages)
        characters = _characters(messages)
        if self._waiting_texts + texts > QUEUE_TEXTS or self._waiting_characters + characters > QUEUE_CHARACTERS:
            raise HttpError(503, "Too many texts are waiting. Try again in a moment.")
        job = _Job(model, messages, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        self._waiting_texts += texts
        self._waiting_characters += characters
        try:
            return await job.result
        finally:
            self._waiting_texts -= texts
            self._waiting_characters -= characters

    async def _work(self) -> None:
        while jobs := self._take_turn():
            slices = [job.next_slice() for job in jobs]
            outcomes = await asyncio.wrap_future(self._thread.submit(_parse_slices, jobs[0].model, slices))
            for job, outcome in zip(jobs, outcomes, strict=True):
                self._advance(job, outcome)

    def _take_turn(self) -> list[_Job]:
        """The jobs at the front that have the same model, until their slices are enough for one call of it."""
        taken: list[_Job] = []
        texts = 0
        characters = 0
        while self._jobs and texts < BATCH_TEXTS and characters < SLICE_CHARACTERS:
            if taken and self._jobs[0].model is not taken[0].model:
                break
            job = self._jobs.popleft()
            if not job.result.cancelled():
                taken.append(job)
                next_slice = job.next_slice()
                texts += len(next_slice)
                characters += _characters(next_slice)
        return taken

    def _advance(self, job: _Job, outcome: Replies | HttpError) -> None:
        if job.result.cancelled():
            return
        if isinstance(outcome, HttpError):
            job.result.set_exception(outcome)
            return
        job.replies += outcome
        if len(job.replies) == len(job.messages):
            job.result.set_result(job.replies)
        else:
            self._jobs.append(job)


def _parse_slices(model: Model, slices: Sequence[Sequence[Message]]) -> list[Replies | HttpError]:
    """The replies to each slice, or its error. If they fail together, each is tried alone, so only the faulty fails."""
    if len(slices) > 1:
        try:
            replies = iter(_parse(model, list(chain.from_iterable(slices))))
            return [list(islice(replies, len(messages))) for messages in slices]
        except BaseException:  # `_attempt` meets it again, and reports it
            pass
    return [_attempt(_parse, model, messages) for messages in slices]


def _parse(model: Model, messages: Sequence[Message]) -> Replies:
    given = {name for message in messages for name, value in message.options.items() if value is not None}
    options = {name: [message.options.get(name) for message in messages] for name in given}
    return [prediction.to_dict() for prediction in model.parse_batch([text for text, _ in messages], **options)]


def _attempt(work: Callable[..., _Result], *arguments: Any) -> _Result | HttpError:
    """The result of `work`, or the error for its client. Nothing is raised, so no failure can end a lane."""
    try:
        return work(*arguments)
    except HttpError as error:
        return error
    except DataError as error:
        return HttpError(400, str(error))
    except BaseException as error:  # a panic in a library written in Rust is no Exception
        return internal_error(error)


def _characters(messages: Sequence[Message]) -> int:
    return sum(len(message.text) for message in messages)
