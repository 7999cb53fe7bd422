"""How likely a model is to be wrong about each message of a log."""

from collections.abc import Sequence
from typing import NamedTuple

from tqdm import tqdm

from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.review.duplicates import Distinct
from dietlite.inference.model import Model
from dietlite.schema import FALLBACK, Example, Prediction

_TEXTS_AT_ONCE = 2000
_USUAL_THRESHOLD = 0.4  # stands in for that of a model without a fallback
_DOUBT_OF_UNKNOWN = 0.1  # most such messages are rightly declined, but one that recurs should still come up
_DOUBT_OF_ENTITY = 0.5  # at most, since a wrong intent does more harm
_LEAST_DOUBT = 0.001


class Candidate(NamedTuple):
    """A distinct message of the log, and as much of its reply as choosing needs."""

    example: Example  # without labels
    form: str
    occurrences: int
    answer: str | None  # the intent that is served
    doubt: float  # from 0 to 1
    is_unknown: bool  # no intent is likely enough


def judge(model: Model, distinct: Sequence[Distinct]) -> list[Candidate]:
    """Parses the messages, with a progress bar."""
    threshold = model.policy.threshold if 0 < model.policy.threshold < 1 else _USUAL_THRESHOLD
    candidates = []
    with tqdm(total=len(distinct), desc="Parsing", unit=" messages", leave=False, delay=1, disable=None) as bar:
        for start in range(0, len(distinct), _TEXTS_AT_ONCE):
            chunk = distinct[start : start + _TEXTS_AT_ONCE]
            examples = [Example(one.message.text, expect=one.message.expect) for one in chunk]
            for one, example, found in zip(chunk, examples, predict_examples(model, examples), strict=True):
                is_unknown = bool(found.intent_ranking) and _confidence(found) < threshold
                doubt = max(_doubt_of_intent(found, threshold), _doubt_of_entities(found), _LEAST_DOUBT)
                candidates.append(Candidate(example, one.form, one.occurrences, found.intent.name, doubt, is_unknown))
            bar.update(len(chunk))
    return candidates


def _confidence(prediction: Prediction) -> float:
    """That of the best intent other than the fallback."""
    return next((one.confidence for one in prediction.intent_ranking if one.name != FALLBACK), 0.0)


def _doubt_of_intent(prediction: Prediction, threshold: float) -> float:
    """It is greatest at the threshold. The least confident messages are mostly noise, whose labels teach little."""
    if not prediction.intent_ranking:
        return 0
    if prediction.fallback_reason == "ambiguous":
        return 1
    confidences = [_confidence(prediction)]
    if prediction.intents is not None:  # each intent is a decision of its own
        confidences = [one.confidence for one in prediction.intent_ranking if one.name != FALLBACK]
    doubt = max(min(confidence / threshold, (1 - confidence) / (1 - threshold)) for confidence in confidences)
    if _confidence(prediction) < threshold:
        return max(doubt, _DOUBT_OF_UNKNOWN)
    return doubt


def _doubt_of_entities(prediction: Prediction) -> float:
    least = min((entity.confidence for entity in prediction.entities), default=1)
    return min(1 - least, _DOUBT_OF_ENTITY)
