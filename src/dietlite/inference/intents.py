"""From a sentence's probabilities to its intent: calibration, retrieval intents and the fallback."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dietlite.inference.decoding import DIGITS, rounded, softmax
from dietlite.inference.policy import Policy
from dietlite.labels import Floats
from dietlite.schema import FALLBACK, Intent, Response

RANKING_LENGTH = 10


class Choice(NamedTuple):
    """The parts of a `Prediction` that concern its intent."""

    intent: Intent = Intent(None, 0.0)
    ranking: tuple[Intent, ...] = ()
    guess: Intent = Intent(None, 0.0)
    response: Response | None = None


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """Below 1, the likeliest gains; the order stays."""
    return probabilities if temperature == 1 else softmax(np.log(probabilities.astype(float) + 1e-300) / temperature)


class IntentChooser:
    """A label such as `faq/hours` counts towards the intent `faq`, if that is a retrieval intent."""

    def __init__(self, labels: Sequence[str], policy: Policy) -> None:
        self._policy = policy
        self._ranked = [index for index, label in enumerate(labels) if label != FALLBACK or not policy.knows_gibberish]
        self._labels = [labels[index] for index in self._ranked]
        names = [base if (base := one.split("/")[0]) in policy.retrieval_intents else one for one in self._labels]
        index_of = {name: index for index, name in enumerate(dict.fromkeys(names))}
        self._names, self._intent_of_label = list(index_of), np.array([index_of[name] for name in names], int)
        self._retrieval = sorted({index_of[name] for name in names if name in policy.retrieval_intents})

    def __call__(self, probabilities: Floats) -> list[Choice]:
        """`probabilities` is `[sentences, labels]`."""
        of_intents = of_labels = tempered(probabilities, self._policy.temperature)[:, self._ranked]
        if self._retrieval:
            of_intents = np.array([np.bincount(self._intent_of_label, row) for row in of_labels])
        return list(map(self._choose, _rank(of_intents, self._names), of_intents, of_labels))

    def _choose(self, ranking: tuple[Intent, ...], of_intents: Floats, of_labels: Floats) -> Choice:
        response = None
        intent = guess = ranking[0]
        if self._retrieval:
            response = self._respond(max(self._retrieval, key=of_intents.__getitem__), of_labels)
            if response.intent == intent.name:
                intent = Intent(intent.name, intent.confidence, response.key)
                guess = Intent(response.key, rounded(intent.confidence * response.confidence))
        if self._is_unsure(ranking):
            intent = Intent(FALLBACK, self._policy.threshold)
            ranking = (intent, *(one for one in ranking if one.name != FALLBACK))
        return Choice(intent, ranking, guess, response)

    def _is_unsure(self, ranking: Sequence[Intent]) -> bool:
        policy, lead = self._policy, ranking[0].confidence - (ranking[1].confidence if ranking[1:] else -1)
        return policy.threshold > 0 and (ranking[0].confidence < policy.threshold or lead < policy.ambiguity_threshold)

    def _respond(self, intent: int, of_labels: Floats) -> Response:
        own = np.flatnonzero(self._intent_of_label == intent)
        [ranking] = _rank(of_labels[None, own] / max(of_labels[own].sum(), 1e-300), [self._labels[at] for at in own])
        variants = self._policy.responses.get(f"utter_{ranking[0].name}", [])
        return Response(self._names[intent], ranking, variants, [self._names[index] for index in self._retrieval])


def _rank(probabilities: Floats, names: Sequence[str]) -> list[tuple[Intent, ...]]:
    """For each row."""
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, :RANKING_LENGTH]
    confidences = probabilities[np.arange(len(best))[:, None], best].astype(float).round(DIGITS)
    pairs = zip(best.tolist(), confidences.tolist(), strict=True)
    return [tuple(map(Intent, map(names.__getitem__, indices), row)) for indices, row in pairs]
