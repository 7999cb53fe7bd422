"""Answers `nlu_fallback` where no intent is likely enough, and says why."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Self

from dietlite.arithmetic import rounded
from dietlite.corpus import RASA_AMBIGUITY_THRESHOLD, RASA_THRESHOLD
from dietlite.errors import ConfigError
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.intent_ranker import likeliest
from dietlite.schema import FALLBACK, FallbackReason

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.4
_NONE_IS_NEAR = 0.1  # with several intents a text: below this, even the likeliest is no candidate


@dataclass(eq=False)
class Fallback(Component):
    """Sets `doc.threshold`, and `doc.fallback_reason` where it replaces `doc.intent`."""

    name = "fallback"

    given_threshold: float | None = None  # the user's; with 0 it never falls back

    threshold: float = DEFAULT_THRESHOLD
    ambiguity_threshold: float = 0.0  # the least lead of the best intent over the next
    never_falls_back: bool = False  # not even for a message like the user's own examples of nlu_fallback

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        """Takes `given_threshold`, or else that of the project's config.yml, or else that of the previous model."""
        project = data.resources
        if project.threshold is not None:
            self.threshold = project.threshold
            self.ambiguity_threshold = project.ambiguity_threshold or 0.0
        elif project.pipeline == "default":
            self.threshold = RASA_THRESHOLD
            self.ambiguity_threshold = RASA_AMBIGUITY_THRESHOLD
        elif previous:
            self.threshold = previous.threshold
            self.ambiguity_threshold = previous.ambiguity_threshold
            self.never_falls_back = previous.never_falls_back

        if self.given_threshold is not None:
            self.set_threshold(self.given_threshold)
        elif project.threshold is None and project.pipeline == "default":
            log.info("config.yml has an empty pipeline, so the fallback is Rasa's: a threshold of %g.", RASA_THRESHOLD)
        elif project.threshold is None and project.pipeline == "own" and self.threshold:
            log.warning(
                "config.yml has no FallbackClassifier, so Rasa would never fall back. This model answers nlu_fallback "
                "below a confidence of %g. Add inference.threshold=0 for no fallback.",
                self.threshold,
            )

    def set_threshold(self, threshold: float) -> None:
        """Sets a threshold that the user gave. 0 switches the fallback off altogether."""
        if not 0 <= threshold <= 1:
            raise ConfigError(f"The threshold must be from 0 to 1, but is {threshold}.")
        self.threshold = float(threshold)
        self.never_falls_back = threshold == 0

    def initialize(self, pipeline: "Pipeline") -> None:
        self._multi_intent = pipeline.labels.multi_intent

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.threshold = self.threshold
            if doc.not_allowed > self.threshold:
                doc.fall_back("not_allowed")
                continue
            if self.never_falls_back:
                _pass_over_fallback(doc)
            elif reason := self._reason(doc):
                doc.fall_back(reason)
            if doc.intent.name == doc.guess.name == FALLBACK:  # it is like the user's examples of that intent
                doc.fallback_reason = "unfamiliar"

    def _reason(self, doc: Doc) -> FallbackReason | None:
        best, *others = map(rounded, islice(doc.confidences.values(), 2))
        if best < self.threshold:
            return doc.objection or ("unfamiliar" if self._is_unfamiliar(doc) else "unsure")
        if others and not self._multi_intent and best - others[0] < self.ambiguity_threshold:
            return "ambiguous"
        return None

    def _is_unfamiliar(self, doc: Doc) -> bool:
        """Whether P(in scope) is at most P(best intent | in scope). If not, the reason to fall back is `unsure`."""
        best = max(doc.confidences.values())
        if self._multi_intent:
            return best < _NONE_IS_NEAR
        any_intent = sum(doc.confidences.values())
        return any_intent * any_intent <= best


def _pass_over_fallback(doc: Doc) -> None:
    """Takes the user's own intent `nlu_fallback` out of the ranking, unless there is no other."""
    if len(doc.confidences) > 1:
        doc.confidences.pop(FALLBACK, None)
    if doc.intent.name == FALLBACK:
        doc.intent = likeliest(doc.confidences)
        if doc.response and doc.response.intent == doc.intent.name:
            doc.intent = replace(doc.intent, full_name=doc.response.key)
