"""From the network's numbers to `Prediction`s."""

from collections.abc import Sequence
from dataclasses import replace

from dietlite.features.featurizer import Sentence
from dietlite.features.hints import Hints
from dietlite.inference.decoding import Labels, Output, decode_entities
from dietlite.inference.entities import merge, with_synonym
from dietlite.inference.intents import IntentChooser
from dietlite.inference.policy import Policy
from dietlite.schema import Prediction


class Replier:
    def __init__(self, labels: Labels, policy: Policy, hints: Hints | None = None) -> None:
        self._labels, self._synonyms = labels, policy.synonyms
        self._choose = IntentChooser(labels.intents, policy)
        self._patterns = None
        if hints and (policy.extracted_regexes or policy.extracted_lookups):
            self._patterns = hints.patterns.only(
                policy.extracted_regexes, policy.extracted_lookups, policy.extraction_ignores_case
            )

    def __call__(self, sentences: Sequence[Sentence], output: Output) -> list[Prediction]:
        predictions = []
        for row, entities in enumerate(decode_entities(sentences, output, self._labels)):
            text, tokens = sentences[row].text, sentences[row].tokens
            if self._patterns:
                entities = merge(entities, self._patterns.find(text, tokens), text)
            reply = Prediction(text) if output.intents is None else self._choose(text, output.intents[row])
            predictions.append(replace(reply, entities=tuple(with_synonym(one, self._synonyms) for one in entities)))
        return predictions
