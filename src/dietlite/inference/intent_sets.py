"""`model.multi_intent`: from each intent's own probability to the intents that apply, and one name for them all."""

from collections.abc import Sequence

import numpy as np

from dietlite.inference.decoding import rounded
from dietlite.inference.intents import RANKING_LENGTH, Choice
from dietlite.inference.policy import Policy
from dietlite.labels import Floats, Labels
from dietlite.schema import FALLBACK, FallbackReason, Intent, join_intents, split_intents

APPLIES_FROM = 0.3  # chosen on training rows; saved models depend on it
_NAMED_FROM = 0.5  # an assistant acts on `intent`, so a doubtful part stays out of it
_NONE_IS_NEAR = 0.1  # below this, even the likeliest intent is no candidate


class IntentSetChooser:
    """As `IntentChooser`, for a model whose intents do not exclude each other."""

    def __init__(self, labels: Labels, policy: Policy) -> None:
        self._names = labels.intents
        self._threshold = policy.threshold
        self._temperature = policy.temperature
        self._combinations = {split_intents(label): label for label in policy.combinations}

    def __call__(self, probabilities: Floats) -> list[Choice]:
        """`probabilities` is `[sentences, intents]`."""
        applies = probabilities.astype(float) ** (1 / self._temperature)
        does_not = (1 - probabilities.astype(float)) ** (1 / self._temperature)
        return [self._choose(row) for row in applies / (applies + does_not)]

    def _choose(self, probabilities: Floats) -> Choice:
        order = np.argsort(-probabilities, kind="stable")
        ranking = [Intent(self._names[index], rounded(probabilities[index])) for index in order]
        best = ranking[0]
        applying = tuple(intent for intent in ranking if intent.confidence >= APPLIES_FROM)
        guess = self._joined(applying) if applying else Intent(FALLBACK, rounded(1 - best.confidence))

        reason: FallbackReason | None = None
        if best.confidence < self._threshold:
            reason = "unfamiliar" if best.confidence < _NONE_IS_NEAR else "unsure"
            intent = Intent(FALLBACK, self._threshold)
            applying = ()
        else:
            least = max(self._threshold, _NAMED_FROM)
            intent = self._known_label([one for one in applying if one.confidence >= least]) or best
        others = [other for other in ranking[:RANKING_LENGTH] if other.name != intent.name]
        return Choice(intent, (intent, *others), guess, fallback_reason=reason, intents=applying)

    def _joined(self, intents: tuple[Intent, ...]) -> Intent:
        """One name for all, as the examples spell it if they have it. It is as sure as its least sure part."""
        names = [str(intent.name) for intent in intents]
        label = self._combinations.get(frozenset(names), join_intents(names))
        return Intent(label, min(intent.confidence for intent in intents))

    def _known_label(self, applying: Sequence[Intent]) -> Intent | None:
        """The examples' label that covers most of these intents and no other, since a Rasa domain knows only those."""
        confidences = {intent.name: intent.confidence for intent in applying}
        fitting = [parts for parts in self._combinations if parts <= confidences.keys()]
        if not fitting:
            return None
        parts = max(fitting, key=lambda parts: (len(parts), sum(confidences[name] for name in sorted(parts))))
        return Intent(self._combinations[parts], min(confidences[name] for name in parts))
