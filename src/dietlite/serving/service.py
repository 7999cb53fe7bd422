"""What the routes do, apart from HTTP."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from dietlite.errors import ConfigError, DataError, DietliteError
from dietlite.evaluation.review.explanation import with_second_opinion
from dietlite.pipeline.builtin_entities import BuiltinEntities
from dietlite.pipeline.doc import Doc
from dietlite.serving.duckling import Duckling, form_fields, merged
from dietlite.serving.http_errors import HttpError
from dietlite.serving.lanes import Lanes, Message
from dietlite.serving.message_log import MessageLog, masked
from dietlite.serving.metrics import Metrics
from dietlite.serving.settings import Settings
from dietlite.serving.shortcuts import if_allowed
from dietlite.serving.slot import Loaded, Slot, find_model
from dietlite.text.tokenizer import MAX_TOKENS, tokenize

log = logging.getLogger(__name__)

Replies = list[dict[str, Any]]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_TURN_SECONDS = 0.002
_LOGGED = ("allow", "locale", "timezone")  # of a message's options, besides `expect`


class Service:
    """One worker's model, queues and counts."""

    def __init__(self, settings: Settings, slot: Slot, metrics: Metrics) -> None:
        self.settings = settings
        self.slot = slot
        self.metrics = metrics
        self._lanes = Lanes()
        self._message_log = None
        if settings.message_log:
            self._message_log = MessageLog(Path(settings.message_log), settings.message_log_megabytes)
        self._swapping = asyncio.Lock()
        self._duckling = None
        if settings.duckling_url:
            self._duckling = Duckling(settings.duckling_url, settings.duckling_options)

    async def parse(
        self, loaded: Loaded, messages: Sequence[Message], record: bool = True, llm: bool = True
    ) -> Replies:
        """A reply for each message, in order. A shortcut is answered without the model, and is not logged."""
        messages = [self._with_defaults(message) for message in messages]
        shortcuts = await map_cooperatively(partial(self._answer_shortcut, loaded), messages)
        plain = [message for message, shortcut in zip(messages, shortcuts, strict=True) if not shortcut]
        await map_cooperatively(_require_few_tokens, plain[1:])  # the model sees the first one at once
        docs = await self._lanes.parse(loaded.model, [self._for_model(loaded, message) for message in plain])
        if llm:
            await self._ask_llm(loaded, docs)
        replies = await map_cooperatively(lambda doc: doc.to_prediction().to_dict(), docs)
        if self._duckling:
            await self._add_duckling_entities(self._duckling, plain, replies)
        if record:
            self.metrics.texts.inc(len(messages))
            self.metrics.count_answers(docs)
            await self._log_messages(loaded.id, plain, replies)
        parsed = iter(replies)
        return [shortcut or next(parsed) for shortcut in shortcuts]

    async def explain(self, loaded: Loaded, message: Message, llm: bool = True) -> dict[str, Any]:
        """Why the model answers a text as it does."""
        message = self._for_model(loaded, self._with_defaults(message))
        doc, explanation = await self._lanes.explain(loaded.explainer, message)
        if llm:
            await self._ask_llm(loaded, [doc])
        return with_second_opinion(explanation, doc)

    async def swap(self, model_file: str | None) -> None:
        """Swaps in the model that a client names. None leaves the server without one."""
        path = None
        if model_file is not None:
            path = find_model(Path(self.settings.model_folder or ""), model_file)
        async with self._swapping:
            try:
                await asyncio.to_thread(self.slot.swap, path)
            except (DietliteError, OSError) as error:
                raise HttpError(400, f"The model in use is kept. {error}") from error
        log.info("The model is now %s.", path or "unloaded")

    def _with_defaults(self, message: Message) -> Message:
        if self.settings.allow is None or message.options.get("allow") is not None:
            return message
        return Message(message.text, {**message.options, "allow": self.settings.allow})

    def _answer_shortcut(self, loaded: Loaded, message: Message) -> dict[str, Any] | None:
        shortcut = loaded.read_shortcut(message.text)
        if shortcut is None:
            return None
        try:
            [doc] = loaded.model.make_docs([message.text], allow=[message.options.get("allow")])
        except DataError as error:
            raise HttpError(400, str(error)) from None
        return if_allowed(shortcut, doc, loaded.model)

    def _for_model(self, loaded: Loaded, message: Message) -> Message:
        """The message without its locale and time zone, if those are only for Duckling."""
        if not self._duckling:
            return message
        try:
            form_fields(message.options)
        except ConfigError as error:
            raise HttpError(400, str(error)) from None
        if BuiltinEntities.name in loaded.model.components:
            return message
        return Message(message.text, {**message.options, "locale": None, "timezone": None})

    async def _ask_llm(self, loaded: Loaded, docs: Sequence[Doc]) -> None:
        await self._lanes.ask_llm(loaded.model, docs)
        self.metrics.count_second_opinions(docs)

    async def _log_messages(self, model_id: str, messages: Sequence[Message], replies: Replies) -> None:
        """Appends to the message log. If that fails, the request is still answered."""
        if not self._message_log or not replies:
            return
        now = datetime.now(UTC).isoformat(timespec="milliseconds")

        def to_row(message: Message, reply: dict[str, Any]) -> dict[str, Any]:
            row = {"time": now, "model_id": model_id}  # triage knows the log by these first two keys
            row |= masked(reply) if self.settings.mask else reply
            if expect := message.options.get("expect"):
                row["expect"] = expect
            return row | {name: value for name in _LOGGED if (value := message.options.get(name)) is not None}

        try:
            await asyncio.to_thread(self._message_log.append, map(to_row, messages, replies))
        except OSError as error:
            self.metrics.message_log_failures.inc(len(replies))
            log.error("Messages are missing from the message log: %s", str(error))

    async def _add_duckling_entities(self, duckling: Duckling, messages: Sequence[Message], replies: Replies) -> None:
        found = await duckling.entities_of_each(messages)
        for reply, entities in zip(replies, found, strict=True):
            if entities is None:
                self.metrics.duckling_failures.inc()
                continue
            reply["entities"] = merged(reply["entities"], entities)
            for part in reply.get("parts", []):
                inside = [one for one in entities if part["start"] <= one["start"] and one["end"] <= part["end"]]
                part["entities"] = merged(part["entities"], inside)


async def map_cooperatively(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Like `map`, but other requests get the event loop every few milliseconds."""
    results = []
    turn_began = time.monotonic()
    for item in items:
        results.append(function(item))
        if time.monotonic() - turn_began > _TURN_SECONDS:
            await asyncio.sleep(0)
            turn_began = time.monotonic()
    return results


def _require_few_tokens(message: Message) -> None:
    """Refuses an overlong text at once. The model would do so only after parsing all the slices before it."""
    text = message.text
    if len(text) > MAX_TOKENS and len(tokenize(text)) > MAX_TOKENS:
        raise HttpError(400, f"The text {text[:30]!r}... is over the limit of {MAX_TOKENS:,} tokens. Split it up.")
