"""From a network's tags to entities."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dietlite.features.featurizer import Sentence
from dietlite.labels import Choices, Floats, Labels, Output
from dietlite.schema import Entity
from dietlite.text.tags import to_span

DIGITS = 6  # of a confidence; the later ones depend on the order of additions


def rounded(confidence: float) -> float:
    """A confidence as replies have it."""
    return round(float(confidence), DIGITS)


def softmax(scores: Floats) -> Floats:
    """Probabilities that add up to 1 along the last axis."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def sigmoid(scores: Floats) -> Floats:
    """A probability for each score by itself."""
    return (1 + np.tanh(scores / 2)) / 2  # unlike the usual form, it cannot overflow


def decode_entities(sentences: Sequence[Sentence], output: Output, labels: Labels) -> Iterator[list[Entity]]:
    """For each sentence. An entity is as sure as its least sure token."""
    stop = 0
    for sentence in sentences:
        first = stop
        stop += len(sentence.tokens)
        entities = []
        if output.tags is not None and output.marginals is not None:
            for chunk in labels.tags.decode(output.tags[first:stop].tolist()):
                span = to_span(chunk, sentence.tokens, sentence.text)
                if span.start == span.end:  # only an apostrophe that the speller put in
                    continue
                rows = slice(first + chunk.first, first + chunk.stop)
                found: dict[str, Any] = {"confidence": rounded(output.marginals[rows].min())}
                for kind, scores in output.details.items():
                    found |= _detail(kind, span.entity, scores[rows], labels.details[kind])
                entities.append(Entity(span.start, span.end, span.entity, span.value, **found))
        yield entities


def _detail(kind: str, entity: str, scores: Floats, choices: Choices) -> dict[str, Any]:
    """The entity's tokens vote among the roles or groups that its type has had."""
    if not (own := [index for index, (owner, _) in enumerate(choices) if owner == entity]):
        return {}
    probabilities = softmax(scores[:, own].mean(axis=0))
    name = choices[own[probabilities.argmax()]][1]
    return {} if name is None else {kind: name, f"{kind}_confidence": rounded(probabilities.max())}
