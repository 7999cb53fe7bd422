"""One message on its way through the pipeline."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any, Literal, Self

import numpy as np

from dietlite.arithmetic import rounded
from dietlite.features.sentence import NO_FEATURES, Sentence
from dietlite.labels import Floats
from dietlite.schema import FALLBACK, Entity, FallbackReason, Intent, Part, Prediction, Response
from dietlite.text.tokenizer import Token

RANKING_LENGTH = 10
NO_INTENT = Intent(None, 0.0)
_REJECTED = 0.01  # not 0, so that the ranking keeps its order
_NO_LOGITS = np.empty(0)


@dataclass(slots=True, eq=False)
class Doc:
    """A message, and all that the components have found out about it so far.

    Attributes:
        text: The message as it was typed. All offsets count in it.
        expect: The entity types that the bot has just asked for.
        now: What "tomorrow" counts from. None is the clock's time.
        locale: The locale of its built-in values. None is the model's.
        timezone: The time zone of its built-in values. None is the model's.
        allow: The intents that make sense now, by their full names too. None is all.
        ruled_out: The types that the bot has asked for, but that the message cannot be.
        typed: The tokens as they were typed.
        tokens: The tokens with their spelling corrected.
        features: The arrays that the network reads.
        entities: Those found so far, in the order of the text.
        logits: The evidence for each of the model's intents. The classifiers add to it.
        in_scope: From 0 to 1, how likely it is that the message has any of the model's intents.
        objection: Why a component has lowered that, if it is for another reason than unfamiliar words.
        confidences: The confidence of each intent, the likeliest first. `intent_ranker` sets it from those.
        intent: The answer.
        guess: The best intent before the fallback, by its full name.
        intents: With `model.multi_intent`, all that apply.
        not_allowed: The confidence that it has an intent outside `allow`, if that outweighs those inside.
        threshold: The confidence that an answer needs.
        fallback_reason: Why the answer is `nlu_fallback`, if it is.
        response: What to say, if the model has retrieval intents.
        parts: The requests of a message that was split.
        decided_by: `llm`, if the answer is that of a second opinion.
        llm_failure: Why an LLM that was asked gave no answer.
        is_abandoned: Whether its caller has stopped waiting, so that no LLM need be asked.
        trace: What each component changed. It is None unless an explanation was asked for.
    """

    text: str
    expect: tuple[str, ...] = ()
    now: datetime | None = None
    locale: str | None = None
    timezone: str | None = None
    allow: frozenset[str] | None = None

    ruled_out: tuple[str, ...] = ()
    typed: list[Token] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    features: Sentence = NO_FEATURES
    entities: list[Entity] = field(default_factory=list)

    logits: Floats = field(default_factory=lambda: _NO_LOGITS)
    in_scope: float = 1.0
    objection: FallbackReason | None = None
    confidences: dict[str, float] = field(default_factory=dict)
    intent: Intent = NO_INTENT
    guess: Intent = NO_INTENT
    intents: tuple[Intent, ...] | None = None
    not_allowed: float = 0.0
    threshold: float = 0.0
    fallback_reason: FallbackReason | None = None

    response: Response | None = None
    parts: tuple[Part, ...] = ()
    decided_by: Literal["llm"] | None = None
    llm_failure: str | None = None
    is_abandoned: bool = False
    trace: list[dict[str, Any]] | None = None

    def note(self, reason: str) -> None:
        """Adds a reason to the running component's entry in the trace. Without a trace, nothing happens.

        Args:
            reason: A few words for people, such as `no example is this long`.
        """
        if self.trace:
            self.trace[-1]["reason"] = reason

    def reject(self, reason: FallbackReason) -> None:
        """Marks the message as out of scope, so that it will fall back. Call it before `intent_ranker` has run.

        Args:
            reason: What the reply's `fallback_reason` is to be, such as `unfamiliar`.
        """
        self.in_scope = min(self.in_scope, _REJECTED)
        self.objection = reason

    def fall_back(self, reason: FallbackReason) -> None:
        """Makes `nlu_fallback` the answer. As in Rasa, its confidence is the threshold.

        Args:
            reason: The reply's `fallback_reason`, such as `unfamiliar`.
        """
        self.intent = Intent(FALLBACK, self.threshold)
        self.fallback_reason = reason

    def featurized_copy(self) -> Self:
        """A copy of a doc that has only been featurized, which the further components may change."""
        return replace(self, entities=[], confidences={})

    def to_prediction(self) -> Prediction:
        """The reply. Its ranking begins with the answer."""
        likeliest = islice(self.confidences.items(), RANKING_LENGTH)
        ranking = [Intent(name, rounded(confidence)) for name, confidence in likeliest if name != self.intent.name]
        if self.intent.name is not None:
            ranking.insert(0, replace(self.intent, full_name=None) if self.intent.full_name else self.intent)
        return Prediction(
            text=self.text,
            intent=self.intent,
            intent_ranking=tuple(ranking),
            entities=tuple(self.entities),
            guess=self.guess,
            response=self.response,
            fallback_reason=self.fallback_reason,
            intents=self.intents,
            parts=self.parts,
            decided_by=self.decided_by,
            llm_failure=self.llm_failure,
        )
