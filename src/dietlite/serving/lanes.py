"""Runs the model in threads, so that the server goes on listening.

Short requests, long requests and explanations have a lane each, so that none of them waits for a slower kind.
A request that waits for an LLM has left its lane, and has a thread to itself.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from dietlite.errors import DataError
from dietlite.evaluation.review.explanation import Explainer
from dietlite.features.sentence import NO_FEATURES
from dietlite.model import Model
from dietlite.pipeline.doc import Doc
from dietlite.serving.http_errors import HttpError, internal_error
from dietlite.serving.settings import (
    BATCH_TEXTS,
    LLM_REQUESTS,
    QUEUE_CHARACTERS,
    QUEUE_EXPLANATIONS,
    QUEUE_TEXTS,
    SHORT_CHARACTERS,
    SLICE_CHARACTERS,
)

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
        self._asking = ThreadPoolExecutor(LLM_REQUESTS)
        self._free_to_ask = threading.Semaphore(LLM_REQUESTS)

    async def parse(self, model: Model, messages: Sequence[Message]) -> list[Doc]:
        """A doc for each message, with the model's own answer."""
        if not messages:
            return []
        lane = self._short if _characters(messages) <= SHORT_CHARACTERS else self._long
        return await lane.parse(model, messages)

    async def explain(self, explainer: Explainer, message: Message) -> tuple[Doc, dict[str, Any]]:
        """The message's doc, and why the model answers it as it does."""
        if self._waiting_explanations >= QUEUE_EXPLANATIONS:
            raise HttpError(503, "Too many texts are waiting to be explained. Try again in a moment.")
        stop = threading.Event()

        def explain() -> tuple[Doc, dict[str, Any]]:
            try:
                return explainer.explain_locally(message.text, message.options, stop)
            except CancelledError:
                raise HttpError(499, "The client hung up.") from None

        self._waiting_explanations += 1
        try:
            return await _outcome_of(self._explaining.submit(_attempt, explain))
        finally:
            self._waiting_explanations -= 1
            stop.set()

    async def ask_llm(self, model: Model, docs: Sequence[Doc]) -> None:
        """Gets a second opinion on the docs that need one. If too many requests wait for it, they go without."""
        wanted = [doc for doc in docs if model.second_opinion and model.second_opinion.wants(doc)]
        if not wanted:
            return
        if not self._free_to_ask.acquire(blocking=False):
            for doc in wanted:
                doc.llm_failure = "busy"
            return
        asking = self._asking.submit(_attempt, model.ask_llm, wanted)
        asking.add_done_callback(lambda _: self._free_to_ask.release())
        try:
            await _outcome_of(asking)
        finally:
            for doc in wanted:
                doc.is_abandoned = True


@dataclass
class _Job:
    """One request. It keeps its model, so that a swap cannot give it replies from two."""

    model: Model
    messages: Sequence[Message]
    result: asyncio.Future[list[Doc]]
    docs: list[Doc] = field(default_factory=list)  # those that are ready

    def next_slice(self) -> Sequence[Message]:
        """As many of the remaining messages as fit into a slice, and at least one."""
        remaining = self.messages[len(self.docs) :]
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

    async def parse(self, model: Model, messages: Sequence[Message]) -> list[Doc]:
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

    def _advance(self, job: _Job, outcome: list[Doc] | HttpError) -> None:
        if job.result.cancelled():
            return
        if isinstance(outcome, HttpError):
            job.result.set_exception(outcome)
            return
        job.docs += outcome
        if len(job.docs) == len(job.messages):
            job.result.set_result(job.docs)
        else:
            self._jobs.append(job)


def _parse_slices(model: Model, slices: Sequence[Sequence[Message]]) -> list[list[Doc] | HttpError]:
    """The docs of each slice, or its error. If they fail together, each is tried alone, so only the faulty fails."""
    if len(slices) > 1:
        try:
            docs = iter(_parse(model, list(chain.from_iterable(slices))))
            return [list(islice(docs, len(messages))) for messages in slices]
        except BaseException:  # `_attempt` meets it again, and reports it
            pass
    return [_attempt(_parse, model, messages) for messages in slices]


def _parse(model: Model, messages: Sequence[Message]) -> list[Doc]:
    given = {name for message in messages for name, value in message.options.items() if value is not None}
    options: dict[str, Any] = {name: [message.options.get(name) for message in messages] for name in given}
    docs = model.parse_locally([text for text, _ in messages], **options)
    for doc in docs:  # those of a large batch would take much memory until its last slice is done
        doc.typed, doc.tokens, doc.features = [], [], NO_FEATURES
    return docs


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


async def _outcome_of(attempt: Future[_Result | HttpError]) -> _Result:
    outcome = await asyncio.wrap_future(attempt)
    if isinstance(outcome, HttpError):
        raise outcome
    return outcome


def _characters(messages: Sequence[Message]) -> int:
    return sum(len(message.text) for message in messages)
