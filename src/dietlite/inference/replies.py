"""From the network's numbers to `Prediction`s."""

from collections.abc import Sequence

import numpy as np

from dietlite.features.featurizer import Featurizer, Sentence
from dietlite.inference.answers import with_answer
from dietlite.inference.decoding import decode_entities
from dietlite.inference.entities import grow_to_words, merge, with_temperature
from dietlite.inference.intent_sets import IntentSetChooser
from dietlite.inference.intents import Choice, IntentChooser
from dietlite.inference.policy import Policy
from dietlite.inference.refusals import RefusalCheck
from dietlite.inference.ridge import Ridge
from dietlite.inference.short_answers import ShortAnswers
from dietlite.inference.values import ValueResolver
from dietlite.labels import Labels, Output
from dietlite.schema import Entity, Prediction


class Replier:
    """Applies a model's policy. Without a featurizer and a ridge regression, it gives the network's own answers."""

    def __init__(
        self, labels: Labels, policy: Policy, featurizer: Featurizer | None = None, ridge: Ridge | None = None
    ) -> None:
        self._labels = labels
        self._policy = policy
        self._featurizer = featurizer
        self._ridge = ridge
        self._choose = IntentChooser(labels.intents, policy)
        self._choose_sets = IntentSetChooser(labels, policy)
        self._resolve = ValueResolver(policy)
        self._short_answers = None
        if ridge and featurizer:
            self._short_answers = ShortAnswers(labels.intents, policy, featurizer.knows)
        self._refusals = None
        if ridge and policy.refusing_intents is not None:
            self._refusals = RefusalCheck(labels.intents, policy.refusing_intents, ridge)
        self._patterns = None
        if featurizer and featurizer.hints and (policy.extracted_regexes or policy.extracted_lookups):
            self._patterns = featurizer.hints.patterns.only(
                policy.extracted_regexes, policy.extracted_lookups, policy.extraction_ignores_case
            )

    def __call__(self, sentences: Sequence[Sentence], output: Output) -> list[Prediction]:
        """A prediction for each of the sentences that `output` is about."""
        found = decode_entities(sentences, output, self._labels)
        entities = list(map(self._finish_entities, sentences, found))
        choices = self._choose_intents(sentences, entities, output)
        return list(map(self._to_prediction, sentences, choices, entities))

    def blank(self, text: str) -> Prediction:
        """The prediction for a text without tokens."""
        return Prediction(text, intents=() if self._labels.multi_intent else None)

    def _to_prediction(self, sentence: Sentence, choice: Choice, entities: tuple[Entity, ...]) -> Prediction:
        if self._short_answers:
            entities = self._short_answers.with_name(sentence, entities, choice.intent.name)
        return Prediction(
            text=sentence.text,
            intent=choice.intent,
            intent_ranking=choice.ranking,
            entities=tuple(map(self._resolve, entities)),
            guess=choice.guess,
            response=choice.response,
            fallback_reason=choice.fallback_reason,
            intents=choice.intents,
        )

    def _finish_entities(self, sentence: Sentence, entities: list[Entity]) -> tuple[Entity, ...]:
        policy = self._policy
        if policy.entity_temperature != 1:
            entities = [with_temperature(entity, policy.entity_temperature) for entity in entities]
        if policy.joining_signs and entities:
            entities = grow_to_words(entities, sentence.text, policy.joining_signs)
        if self._patterns:
            entities = merge(entities, self._patterns.find(sentence.text, sentence.typed), sentence.text)
        if self._featurizer:
            entities = with_answer(sentence, entities, self._featurizer.knows)
        return tuple(entities)

    def _choose_intents(
        self, sentences: Sequence[Sentence], entities: Sequence[Sequence[Entity]], output: Output
    ) -> list[Choice]:
        if output.intents is None:
            return [Choice()] * len(sentences)
        if self._labels.multi_intent:
            return self._choose_sets(output.intents)
        if self._ridge is None:
            return self._choose(output.intents)
        scores = np.array(list(map(self._ridge, sentences, entities)))
        probabilities = output.intents.copy()
        for index, sentence in enumerate(sentences):
            if self._short_answers:
                self._short_answers.raise_scores(sentence, entities[index], scores[index])
            if self._refusals:
                self._refusals.apply(sentence, entities[index], probabilities[index], scores[index])
        return self._choose(probabilities, scores)
