"""Explains in a thread of its own, so that the playground never holds up an assistant's requests."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dietlite.errors import DataError
from dietlite.evaluation.review.explanation import Explainer
from dietlite.inference.answers import Expect
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import EXPLAINED_CHARACTERS, QUEUE_EXPLANATIONS


class ExplanationLane:
    """One explanation takes a few hundred parses, so both its text and its queue are short."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._waiting = 0

    async def explain(self, explainer: Explainer, text: str, expect: Expect) -> dict[str, Any]:
        """The explanation. If the caller is cancelled before its turn, it is never worked out."""
        if len(text) > EXPLAINED_CHARACTERS:
            raise Refusal(413, f"Only a text of up to {EXPLAINED_CHARACTERS:,} characters is explained.")
        if self._waiting >= QUEUE_EXPLANATIONS:
            raise Refusal(503, "Too many texts are waiting to be explained. Try again in a moment.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(explainer, text, expect))
        except DataError as error:
            raise Refusal(400, str(error)) from error
        finally:
            self._waiting -= 1
