"""What the routes do, apart from HTTP."""

import asyncio
from collections.abc import Sequence
from typing import Any

from dietlite.schema import FALLBACK
from dietlite.serving.duckling import Duckling, merged
from dietlite.serving.metrics import Metrics
from dietlite.serving.queue import Queue, Replies
from dietlite.serving.settings import Settings
from dietlite.serving.shortcuts import read_shortcut
from dietlite.serving.slot import Slot


class Service:
    def __init__(self, settings: Settings) -> None:
        self.slot, self.metrics = Slot(settings), Metrics()
        self._queue = Queue(self.slot)
        self._duckling = Duckling(settings.duckling_url, settings.duckling_options) if settings.duckling_url else None

    async def parse(self, texts: Sequence[str]) -> Replies:
        shortcuts = [read_shortcut(text) for text in texts]
        replies = await self._queue.parse([text for text, found in zip(texts, shortcuts, strict=True) if not found])
        if self._duckling:
            await asyncio.gather(*(self._add_ducklings(self._duckling, reply) for reply in replies))
        self.metrics.texts.inc(len(texts))
        self.metrics.fallbacks.inc(sum(reply["intent"]["name"] == FALLBACK for reply in replies))
        parsed = iter(replies)
        return [found or next(parsed) for found in shortcuts]

    async def _add_ducklings(self, duckling: Duckling, reply: dict[str, Any]) -> None:
        if (entities := await duckling.entities(reply["text"])) is None:
            self.metrics.duckling_failures.inc()
        else:
            reply["entities"] = merged(reply["entities"], entities)
