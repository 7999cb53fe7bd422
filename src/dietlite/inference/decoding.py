"""From the network's numbers to `Prediction`s."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dietlite.features.featurizer import Sentence
from dietlite.schema import Entity, Intent, Prediction
from dietlite.text.tags import TagSet, to_span

RANKING_LENGTH = 10
_DIGITS = 6  # of a confidence; the ones after depend on the order of additions


@dataclass(frozen=True)
class Labels:
    """All that a model can answer. Either part may be empty."""

    intents: tuple[str, ...]
    tags: TagSet


@dataclass(frozen=True)
class Output:
    """The network's numbers for some sentences. What it has no head for is None."""

    intents: NDArray[np.floating[Any]] | None  # [sentences, intents], probabilities
    tags: NDArray[np.int64] | None  # [tokens], sentence after sentence
    marginals: NDArray[np.floating[Any]] | None  # [tokens], the probability of each of `tags`


def decode(sentences: Sequence[Sentence], output: Output, labels: Labels) -> list[Prediction]:
    predictions, stop = [], 0
    for row, sentence in enumerate(sentences):
        tokens = slice(stop, stop := stop + len(sentence.tokens))
        ranking = () if output.intents is None else _rank(output.intents[row], labels.intents)
        entities: tuple[Entity, ...] = ()
        if output.tags is not None and output.marginals is not None:
            entities = _entities(sentence, output.tags[tokens].tolist(), output.marginals[tokens].tolist(), labels.tags)
        predictions.append(Prediction(sentence.text, ranking[0] if ranking else Intent(None, 0.0), ranking, entities))
    return predictions


def _rank(probabilities: NDArray[np.floating[Any]], names: Sequence[str]) -> tuple[Intent, ...]:
    best = np.argsort(-probabilities, kind="stable")[:RANKING_LENGTH]
    return tuple(Intent(names[index], round(float(probabilities[index]), _DIGITS)) for index in best)


def _entities(sentence: Sentence, tags: list[int], marginals: list[float], tag_set: TagSet) -> tuple[Entity, ...]:
    """An entity is as sure as its least sure token."""
    entities = []
    for chunk in tag_set.decode(tags):
        span = to_span(chunk, sentence.tokens, sentence.text)
        confidence = round(min(marginals[chunk.first : chunk.stop]), _DIGITS)
        entities.append(Entity(span.start, span.end, span.entity, span.value, confidence=confidence))
    return tuple(entities)
