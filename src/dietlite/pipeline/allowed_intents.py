"""`allow`: the intents that make sense at this point of a dialogue, as a prior on the model's confidences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dietlite.errors import DataError, some_of
from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.intent_ranker import likeliest
from dietlite.pipeline.response_selector import ResponseSelector
from dietlite.schema import FALLBACK

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline


@dataclass(eq=False)
class AllowedIntents(Component):
    """Leaves only `doc.allow` in `doc.confidences`, and sets `doc.not_allowed` for the fallback.

    The other intents are taken to be less likely, but not impossible. So a message that is torn between an allowed
    intent and another goes to the allowed one, and one that clearly has another is not pressed into it.
    """

    name = "allowed_intents"

    prior: float = 0.2  # of an intent that is not allowed, against 1 for the others. docs/dialogue.md has its effect

    def initialize(self, pipeline: "Pipeline") -> None:
        self._labels = pipeline.labels
        selector = pipeline.find(ResponseSelector) or ResponseSelector()
        self._meanings = {name: {name} for name in (*(pipeline.domain_intents or ()), FALLBACK, *self._labels.intents)}
        for label in self._labels.intents:
            self._meanings.setdefault(intent := selector.intent_of(label), {intent}).add(label)

    def labels_of(self, names: Iterable[str]) -> frozenset[str]:
        """Expands intents' names to the model's labels: `faq` to `faq/hours`, and `card+lost` to both intents.

        Raises `DataError` for a name that neither the model nor its domain has.
        """
        labels = set()
        for name in names:
            for intent in self._labels.intents_in(name) or [name]:
                if intent not in self._meanings:
                    choices = some_of(sorted(self._meanings.keys() - {FALLBACK}), most=20)
                    raise DataError(
                        f"allow names {intent[:100]!r}, which is not one of the model's intents: {choices}."
                    )
                labels |= self._meanings[intent]
        return frozenset(labels)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if doc.allow is not None:
                self._restrict(doc, doc.allow)

    def _restrict(self, doc: Doc, allow: frozenset[str]) -> None:
        intents = {name: confidence for name, confidence in doc.confidences.items() if name != FALLBACK}
        allowed = {name: confidence for name, confidence in intents.items() if name in allow}
        others = [confidence for name, confidence in intents.items() if name not in allow]
        if not others:
            return

        if self._labels.multi_intent:  # the intents do not compete, so none gains from another's loss
            other = max(others)
            is_outweighed = self.prior * other > max(allowed.values(), default=0)
        else:
            # By Bayes' rule. The sum stays, so the message is as likely to be in scope as it was.
            scale = sum(intents.values()) / max(sum(allowed.values()) + self.prior * sum(others), 1e-300)
            allowed = {name: scale * confidence for name, confidence in allowed.items()}
            other = scale * self.prior * sum(others)
            is_outweighed = other > sum(allowed.values())
        if is_outweighed and next(iter(intents)) not in allow:  # many unlikely intents do not overrule the likeliest
            doc.not_allowed = other

        if FALLBACK in doc.confidences or not allowed:  # the user's own examples of the fallback always count
            allowed[FALLBACK] = doc.confidences.get(FALLBACK, 0.0)
        if doc.intent.name not in allowed:
            doc.note(f"{doc.intent.name} is not allowed now")
        doc.confidences = dict(sorted(allowed.items(), key=lambda pair: -pair[1]))
        doc.intent = doc.guess = likeliest(doc.confidences)
