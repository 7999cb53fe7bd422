"""From the network's numbers to `Prediction`s."""

from collections.abc import Sequence

from dietlite.features.featurizer import Featurizer, Sentence
from dietlite.inference.answers import with_answer
from dietlite.inference.decoding import decode_entities
from dietlite.inference.entities import merge, with_synonym
from dietlite.inference.intents import Choice, IntentChooser
from dietlite.inference.policy import Policy
from dietlite.labels import Labels, Output
from dietlite.schema import Prediction


class Replier:
    def __init__(self, labels: Labels, policy: Policy, featurizer: Featurizer | None = None) -> None:
        self._featurizer = featurizer
        hints = featurizer.hints if featurizer else None
        self._labels, self._synonyms = labels, policy.synonyms
        self._choose = IntentChooser(labels.intents, policy)
        self._patterns = None
        if hints and (policy.extracted_regexes or policy.extracted_lookups):
            self._patterns = hints.patterns.only(
                policy.extracted_regexes, policy.extracted_lookups, policy.extraction_ignores_case
            )

    def __call__(self, sentences: Sequence[Sentence], output: Output) -> list[Prediction]:
        predictions = []
        choices = [Choice()] * len(sentences) if output.intents is None else self._choose(output.intents)
        found = decode_entities(sentences, output, self._labels)
        for sentence, (intent, ranking, guess, response), entities in zip(sentences, choices, found, strict=True):
            if self._patterns:
                entities = merge(entities, self._patterns.find(sentence.text, sentence.tokens), sentence.text)
            if self._featurizer:
                entities = with_answer(sentence, entities, self._featurizer.knows)
            if self._synonyms:
                entities = [with_synonym(entity, self._synonyms) for entity in entities]
            predictions.append(Prediction(sentence.text, intent, ranking, tuple(entities), guess, response))
        return predictions
