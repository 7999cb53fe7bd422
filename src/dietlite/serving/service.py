"""What the routes do, apart from HTTP."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from dietlite.errors import DataError, DietliteError
from dietlite.inference.answers import BatchExpect, Expect, pair_with_expect
from dietlite.serving.duckling import Duckling, merged
from dietlite.serving.explaining import ExplanationLane
from dietlite.serving.lanes import Expects, Lanes, Replies
from dietlite.serving.message_log import MessageLog
from dietlite.serving.metrics import Metrics
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import Settings
from dietlite.serving.shortcuts import read_shortcut
from dietlite.serving.slot import Slot, find_model
from dietlite.text.tokenizer import MAX_TOKENS, tokenize

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_TURN_SECONDS = 0.002


class Service:
    """One worker's model, queues and counts."""

    def __init__(self, settings: Settings, slot: Slot) -> None:
        self.slot = slot
        self.metrics = Metrics()
        self._settings = settings
        self._lanes = Lanes()
        self._explanations = ExplanationLane()
        self._message_log = None
        if settings.message_log:
            self._message_log = MessageLog(Path(settings.message_log), settings.message_log_megabytes)
        self._swapping = asyncio.Lock()
        self._duckling = None
        if settings.duckling_url:
            self._duckling = Duckling(settings.duckling_url, settings.duckling_options)

    async def parse(
        self, texts: Sequence[str], expect: BatchExpect = None, record: bool = True, now: datetime | None = None
    ) -> Replies:
        """A reply for each text, in order. A shortcut is answered without the model, and is not logged."""
        loaded = self.slot.current()
        shortcuts = await map_cooperatively(read_shortcut, texts)
        try:
            messages = pair_with_expect(texts, expect)
        except DataError as error:
            raise Refusal(400, str(error)) from error
        plain = [message for message, shortcut in zip(messages, shortcuts, strict=True) if not shortcut]
        plain_texts = [text for text, _ in plain]
        await map_cooperatively(_require_few_tokens, plain_texts[1:])  # the model sees the first one at once
        expects = [types for _, types in plain]
        replies = await self._lanes.parse(loaded.model, plain_texts, expects, now)
        if self._duckling:
            await self._add_duckling_entities(self._duckling, replies, now)
        if record:
            self.metrics.texts.inc(len(texts))
            self.metrics.count_replies(replies)
            await self._log_messages(loaded.id, replies, expects)
        parsed = iter(replies)
        return [shortcut or next(parsed) for shortcut in shortcuts]

    async def explain(self, text: str, expect: Expect = None) -> dict[str, Any]:
        """Why the model answers a text as it does."""
        return await self._explanations.explain(self.slot.current().explainer, text, expect)

    async def swap(self, model_file: str | None) -> None:
        """Swaps in the model that a client names. None leaves the server without one."""
        path = None
        if model_file is not None:
            path = find_model(Path(self._settings.model_folder or ""), model_file)
        async with self._swapping:
            try:
                await asyncio.to_thread(self.slot.swap, path)
            except (DietliteError, OSError) as error:
                raise Refusal(400, f"The model in use is kept. {error}") from error
        log.info("The model is now %s.", path or "unloaded")

    async def _log_messages(self, model_id: str, replies: Replies, expects: Expects) -> None:
        """A log that cannot be written keeps no one from their answer."""
        if not self._message_log or not replies:
            return
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        rows = []
        for reply, expect in zip(replies, expects, strict=True):
            row = {"time": now, "model_id": model_id, **reply}  # triage knows the log by these first two keys
            if expect:
                row["expect"] = expect
            rows.append(row)
        try:
            await asyncio.to_thread(self._message_log.append, rows)
        except OSError as error:
            self.metrics.message_log_failures.inc(len(rows))
            log.error("Messages are missing from the message log: %s", str(error))

    async def _add_duckling_entities(self, duckling: Duckling, replies: Replies, now: datetime | None) -> None:
        found = await duckling.entities_of_each([reply["text"] for reply in replies], now)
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


def _require_few_tokens(text: str) -> None:
    """The model would refuse such a text too, but only after parsing all the slices before it."""
    if len(text) > MAX_TOKENS and len(tokenize(text)) > MAX_TOKENS:
        raise Refusal(400, f"The text {text[:30]!r}... is over the limit of {MAX_TOKENS:,} tokens. Split it up.")
