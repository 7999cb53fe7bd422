"""Rasa's retrieval intents: the label `faq/hours` counts towards the intent `faq`, and chooses its response."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from dietlite.arithmetic import rounded
from dietlite.errors import ConfigError, some_of
from dietlite.pipeline.component import Component, TrainingData, extended
from dietlite.pipeline.doc import RANKING_LENGTH, Doc
from dietlite.pipeline.intent_ranker import likeliest
from dietlite.schema import Intent, Response

log = logging.getLogger(__name__)


@dataclass(eq=False)
class ResponseSelector(Component):
    """Joins the labels of each retrieval intent in `doc.confidences`, and sets `doc.response`."""

    name = "response_selector"

    retrieval_intents: list[str] = field(default_factory=list)
    responses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by names such as utter_faq/hours

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        previous = previous or type(self)()
        labels = data.labels.intents
        named = extended(previous.retrieval_intents, data.resources.retrieval_intents)
        bases = dict.fromkeys(label.partition("/")[0] for label in labels if "/" in label)
        self.retrieval_intents = [name for name in bases if name in named]
        if self.retrieval_intents and data.labels.multi_intent:
            raise ConfigError(
                "model.multi_intent chooses no responses, and the data has the retrieval intent "
                f"{self.retrieval_intents[0]}. Leave out the setting, or the responses."
            )
        responses = previous.responses | data.resources.responses
        wanted = [f"utter_{label}" for label in labels if label.partition("/")[0] in self.retrieval_intents]
        if missing := [name for name in wanted if name not in responses]:
            log.warning("There is no response %s. Is the domain among the training files?", some_of(missing))
        self.responses = {name: responses[name] for name in wanted if name in responses}

    def has_work(self) -> bool:
        return bool(self.retrieval_intents)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            of_labels = doc.confidences
            of_intents: dict[str, float] = defaultdict(float)
            for label, confidence in of_labels.items():
                of_intents[self.intent_of(label)] += confidence
            doc.confidences = dict(sorted(of_intents.items(), key=lambda pair: -pair[1]))
            doc.intent = doc.guess = best = likeliest(doc.confidences)

            retrieved = next((name for name in doc.confidences if name in self.retrieval_intents), None)
            if retrieved is None:
                continue
            doc.response = response = self.respond(retrieved, of_labels)
            if retrieved == best.name:
                doc.intent = Intent(best.name, best.confidence, full_name=response.key)
                doc.guess = Intent(response.key, rounded(best.confidence * response.confidence))

    def intent_of(self, label: str) -> str:
        """The retrieval intent to which a label belongs, or else the label itself."""
        base = label.partition("/")[0]
        return base if base in self.retrieval_intents else label

    def respond(self, intent: str, of_labels: dict[str, float]) -> Response:
        """The response of a retrieval intent, from the ranked confidences of the labels."""
        own = [(label, confidence) for label, confidence in of_labels.items() if self.intent_of(label) == intent]
        total = max(sum(confidence for _, confidence in own), 1e-300)
        ranking = tuple(Intent(label, rounded(confidence / total)) for label, confidence in own[:RANKING_LENGTH])
        return Response(intent, ranking, self.responses.get(f"utter_{ranking[0].name}", []), self.retrieval_intents)
