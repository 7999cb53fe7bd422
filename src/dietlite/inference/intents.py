"""From a sentence's probabilities to its intent: calibration, familiarity, retrieval intents and the fallback."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dietlite.inference.decoding import DIGITS, rounded, softmax
from dietlite.inference.policy import Policy
from dietlite.labels import Floats
from dietlite.schema import FALLBACK, FallbackReason, Intent, Response

RANKING_LENGTH = 10

# Chosen together on validation data, so that one threshold suits small and large assistants. Saved models that have a
# ridge regression depend on them.
_NETWORK_SCALE = 1 / 0.7  # at a ridge share of 0.3, the network's log-probabilities count as they are
_RIDGE_SCALE = 5.5 / 0.3  # and a ridge score of 1 adds 5.5 to them
_FAMILIAR_FROM = 0.47  # the length of the ridge scores at which a message is wholly familiar
_FAMILIARITY_POWER = 1.5
_LEAST_FAMILIARITY = 0.001  # keeps the order of the ranking


class Choice(NamedTuple):
    """The parts of a `Prediction` that concern its intent."""

    intent: Intent = Intent(None, 0.0)
    ranking: tuple[Intent, ...] = ()
    guess: Intent = Intent(None, 0.0)
    response: Response | None = None
    fallback_reason: FallbackReason | None = None
    intents: tuple[Intent, ...] | None = None


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """Below a temperature of 1, the likeliest gains. The order stays."""
    if temperature == 1:
        return probabilities
    return softmax(_log(probabilities) / temperature)


def with_ridge_vote(probabilities: Floats, ridge_scores: Floats, ridge_share: float) -> Floats:
    """The probability of each intent, given that the message has one of them."""
    of_network = _NETWORK_SCALE * _log(probabilities)
    of_ridge = _RIDGE_SCALE * ridge_scores
    return softmax((1 - ridge_share) * of_network + ridge_share * of_ridge)


def familiarity(ridge_scores: Floats) -> Floats:
    """`[sentences]`, from 0 to 1: how much each is like the examples of any intent."""
    length = np.linalg.norm(np.maximum(ridge_scores, 0), axis=1).astype(float)
    return np.clip((length / _FAMILIAR_FROM) ** _FAMILIARITY_POWER, _LEAST_FAMILIARITY, 1)


class IntentChooser:
    """A label such as `faq/hours` counts towards the intent `faq`, if that is a retrieval intent."""

    def __init__(self, labels: Sequence[str], policy: Policy) -> None:
        self._policy = policy
        self._ranked = [index for index, label in enumerate(labels) if label != FALLBACK or not policy.knows_gibberish]
        self._labels = [labels[index] for index in self._ranked]
        names = [_intent_of(label, policy) for label in self._labels]
        index_of = {name: index for index, name in enumerate(dict.fromkeys(names))}
        self._names = list(index_of)
        self._intent_of_label = np.array([index_of[name] for name in names], int)
        self._retrieval = sorted({index_of[name] for name in names if name in policy.retrieval_intents})

    def __call__(self, probabilities: Floats, ridge_scores: Floats | None = None) -> list[Choice]:
        """Both arrays are `[sentences, labels]`."""
        if ridge_scores is None:
            of_labels = tempered(probabilities, self._policy.temperature)
        else:
            voted = with_ridge_vote(probabilities, ridge_scores, self._policy.ridge_share)
            of_labels = tempered(voted, self._policy.temperature) * familiarity(ridge_scores)[:, None]
        of_labels = of_labels[:, self._ranked]
        of_intents = of_labels
        if self._retrieval:
            of_intents = np.array([np.bincount(self._intent_of_label, row) for row in of_labels])
        return list(map(self._choose, _rank(of_intents, self._names), of_intents, of_labels))

    def _choose(self, ranking: tuple[Intent, ...], of_intents: Floats, of_labels: Floats) -> Choice:
        response = None
        if self._retrieval:
            response = self._respond(max(self._retrieval, key=of_intents.__getitem__), of_labels)
        guess = ranking[0]
        if response and response.intent == guess.name:
            guess = Intent(response.key, rounded(guess.confidence * response.confidence))

        others = tuple(one for one in ranking if one.name != FALLBACK)
        if self._policy.never_falls_back and others:
            ranking = others
        intent = ranking[0]
        if response and response.intent == intent.name:
            intent = Intent(intent.name, intent.confidence, response.key)

        reason = self._reason_to_fall_back(ranking, of_intents)
        if reason:
            intent = Intent(FALLBACK, self._policy.threshold)
            ranking = (intent, *others)
        if ranking[0].name == FALLBACK and guess.name == FALLBACK:  # it is like the user's examples of that intent
            reason = "unfamiliar"
        return Choice(intent, ranking, guess, response, reason)

    def _reason_to_fall_back(self, ranking: Sequence[Intent], of_intents: Floats) -> FallbackReason | None:
        policy = self._policy
        best = ranking[0].confidence
        if best < policy.threshold:
            # The confidence is a product: that the message has any of the intents, and that it then has the best.
            any_intent = of_intents.sum()
            return "unfamiliar" if any_intent * any_intent <= of_intents.max() else "unsure"
        checks_ambiguity = policy.threshold > 0 or policy.ambiguity_at_zero
        if checks_ambiguity and len(ranking) > 1 and best - ranking[1].confidence < policy.ambiguity_threshold:
            return "ambiguous"
        return None

    def _respond(self, intent: int, of_labels: Floats) -> Response:
        own = np.flatnonzero(self._intent_of_label == intent)
        shares = of_labels[None, own] / max(of_labels[own].sum(), 1e-300)
        [ranking] = _rank(shares, [self._labels[index] for index in own])
        variants = self._policy.responses.get(f"utter_{ranking[0].name}", [])
        return Response(self._names[intent], ranking, variants, [self._names[index] for index in self._retrieval])


def _intent_of(label: str, policy: Policy) -> str:
    base = label.partition("/")[0]
    return base if base in policy.retrieval_intents else label


def _log(probabilities: Floats) -> Floats:
    return np.log(probabilities.astype(float) + 1e-300)


def _rank(probabilities: Floats, names: Sequence[str]) -> list[tuple[Intent, ...]]:
    """The likeliest intents of each row, the best first."""
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, :RANKING_LENGTH]
    confidences = probabilities[np.arange(len(best))[:, None], best].astype(float).round(DIGITS)
    rankings = []
    for indices, row in zip(best.tolist(), confidences.tolist(), strict=True):
        rankings.append(tuple(Intent(names[index], confidence) for index, confidence in zip(indices, row, strict=True)))
    return rankings
