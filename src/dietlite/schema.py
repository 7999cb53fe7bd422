"""What goes into a model and what comes out. Offsets count Python characters in the text exactly as given."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FALLBACK = "nlu_fallback"
# The message is like no example; no intent is likely enough; the best two intents are too close; it has an
# intent that `allow` does not name; it refuses the intent that its words name, or asks for the opposite.
FallbackReason = Literal["unfamiliar", "unsure", "ambiguous", "not_allowed", "negated"]
INTENT_JOINER = "+"  # in a label of several intents, such as card+lost


def split_intents(label: str | None) -> frozenset[str]:
    """The intents that a label such as `card+lost` names. No label, and the fallback, name none."""
    names = {name.strip() for name in (label or "").split(INTENT_JOINER)}
    return frozenset(names - {"", FALLBACK})


def join_intents(names: Iterable[str]) -> str:
    """The reverse of `split_intents`, in alphabetical order. It is empty if there are none."""
    return INTENT_JOINER.join(sorted(names))


def _without_none(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Span:
    """A labelled entity at `text[start:end]`.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last character.
        entity: Its type, such as `city`.
        value: What it stands for, if that is not the text as written.
        role: Its role, such as `from` or `to`.
        group: The group of entities that it belongs to, such as one pizza of an order.
    """

    start: int
    end: int
    entity: str
    value: str | None = None
    role: str | None = None
    group: str | None = None

    def overlaps(self, other: "Span") -> bool:
        """Whether the two share a character."""
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled sentence.

    Attributes:
        text: The sentence.
        intent: What it asks for. Several intents are joined by `+`.
        entities: The entities in it.
        expect: The entity types that the bot had just asked for.
    """

    text: str
    intent: str | None = None
    entities: tuple[Span, ...] = ()
    expect: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The example as a row of a JSONL file."""
        entities = [_without_none(asdict(span)) for span in self.entities]
        row: dict[str, Any] = {"text": self.text, "intent": self.intent, "entities": entities}
        if self.expect:
            row["expect"] = list(self.expect)
        return row


@dataclass(frozen=True, slots=True)
class Intent:
    """A predicted intent.

    Attributes:
        name: It is None if the text is blank or the model knows no intents.
        confidence: From 0 to 1. For `nlu_fallback` it is the threshold.
        full_name: Such as `faq/hours`, where `name` is the retrieval intent `faq`.
    """

    name: str | None
    confidence: float
    full_name: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The intent as Rasa's replies have it."""
        intent = {"name": self.name, "confidence": self.confidence}
        if self.full_name:
            intent["full_retrieval_intent_name"] = self.full_name
        return intent


@dataclass(frozen=True, slots=True, kw_only=True)
class Entity(Span):
    """A predicted entity. It also has the fields of a `Span`.

    Attributes:
        value: The text, or its synonym. A built-in value may be a number, or an interval's `from` and `to`.
        confidence: From 0 to 1.
        role_confidence: The confidence of its role, if it has one.
        group_confidence: The confidence of its group, if it has one.
        by_pattern: Whether a regex or a lookup table found it.
        by_synonym: Whether a synonym or a listed value has replaced the text.
        builtin_text: The text at the span, if it is a built-in value.
        resolved: The date, amount or number of a learnt entity whose type `inference.types` names.
        details: More on a built-in or resolved value, such as its grain or unit.
    """

    value: Any = field(default=None, hash=False, kw_only=False)
    confidence: float
    role_confidence: float | None = None
    group_confidence: float | None = None
    by_pattern: bool = False
    by_synonym: bool = False
    builtin_text: str | None = None
    resolved: Any = field(default=None, hash=False)
    details: Mapping[str, Any] | None = field(default=None, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """The entity as Rasa's replies have it. Keys that do not apply are left out."""
        optional = {
            "role": self.role,
            "confidence_role": self.role_confidence,
            "group": self.group,
            "confidence_group": self.group_confidence,
            "extractor": "RegexEntityExtractor" if self.by_pattern else None,
            "processors": ["EntitySynonymMapper"] if self.by_synonym else None,
            "resolved": self.resolved,
            "additional_info": deepcopy(self.details),
        }
        entity = {"entity": self.entity, "start": self.start, "end": self.end, "value": self.value}
        if self.builtin_text is None:
            return entity | {"confidence_entity": self.confidence} | _without_none(optional)
        return entity | _without_none(optional) | {"text": self.builtin_text, "confidence": 1.0, "extractor": "builtin"}


def without_overlaps(entities: Iterable[Entity]) -> list[Entity]:
    """The entities in the order of the text. Of two that overlap the longer stays, and of two as long the first."""
    kept: list[Entity] = []
    for entity in sorted(entities, key=lambda entity: entity.start - entity.end):
        if not any(entity.overlaps(other) for other in kept):
            kept.append(entity)
    return sorted(kept, key=lambda entity: entity.start)


def value_in(details: Mapping[str, Any]) -> Any:
    """The `value` that Rasa gives an entity for which Duckling gives these details."""
    if details.get("type") == "interval":
        return {side: details.get(side, {}).get("value") for side in ("to", "from")}
    return details.get("value")


@dataclass(frozen=True, slots=True)
class Part:
    """One of the requests in a message that was split. All offsets count in the whole text.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last character.
        intent: What it asks for.
        entities: The entities in it.
    """

    start: int
    end: int
    intent: Intent
    entities: tuple[Entity, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The part as a reply has it."""
        entities = [entity.to_dict() for entity in self.entities]
        return {"start": self.start, "end": self.end, "intent": self.intent.to_dict(), "entities": entities}


@dataclass(frozen=True, slots=True)
class Response:
    """What to answer if the text has a retrieval intent, such as `faq`.

    Attributes:
        intent: The likeliest retrieval intent.
        ranking: Its labels, such as `faq/hours`, the likeliest first.
        variants: The responses of the best label, such as `{"text": ...}`.
        retrieval_intents: All that the model has.
    """

    intent: str
    ranking: tuple[Intent, ...]
    variants: Sequence[Mapping[str, Any]] = field(hash=False)
    retrieval_intents: Sequence[str] = field(hash=False)

    @property
    def key(self) -> str | None:
        """The best label, such as `faq/hours`."""
        return self.ranking[0].name

    @property
    def confidence(self) -> float:
        """The confidence of the best label, among the labels of `intent`."""
        return self.ranking[0].confidence

    def to_dict(self) -> dict[str, Any]:
        """Rasa's `response_selector`."""
        selection = {
            "response": {
                "responses": deepcopy(list(self.variants)),
                "confidence": self.confidence,
                "intent_response_key": self.key,
                "utter_action": f"utter_{self.key}",
            },
            "ranking": [{"confidence": one.confidence, "intent_response_key": one.name} for one in self.ranking],
        }
        return {"all_retrieval_intents": list(self.retrieval_intents), "default": selection, self.intent: selection}


@dataclass(frozen=True, slots=True)
class Prediction:
    """A model's answer to one text.

    Attributes:
        text: The message as it was given.
        intent: The answer, which may be `nlu_fallback`.
        intent_ranking: The answer, and then the ten likeliest intents.
        entities: In the order of the text.
        guess: The best intent before the fallback, by its full name.
        response: What to say, if the model has retrieval intents.
        fallback_reason: Why the answer is `nlu_fallback`: `unfamiliar`, `unsure`, `ambiguous`, `negated` or
            `not_allowed`.
        intents: With `model.multi_intent`, all that apply.
        parts: With `split=True`, the text's requests, if it has several.
        decided_by: `llm`, if the answer is that of a second opinion.
        llm_failure: Why an LLM that was asked gave no answer, such as `timeout`.
    """

    text: str
    intent: Intent = Intent(None, 0.0)
    intent_ranking: tuple[Intent, ...] = ()
    entities: tuple[Entity, ...] = ()
    guess: Intent = field(default=Intent(None, 0.0), compare=False)
    response: Response | None = None
    fallback_reason: FallbackReason | None = None
    intents: tuple[Intent, ...] | None = None
    parts: tuple[Part, ...] = field(default=(), kw_only=True)
    decided_by: Literal["llm"] | None = field(default=None, kw_only=True)
    llm_failure: str | None = field(default=None, kw_only=True, compare=False)

    def has_guessed(self, label: str | None) -> bool:
        """Whether `label` is the guess. The order of several intents does not count."""
        if self.intents is None:
            return label == self.guess.name
        return split_intents(label) == split_intents(self.guess.name)

    def to_dict(self) -> dict[str, Any]:
        """The reply in Rasa's shape, as the command line and the server give it."""
        reply: dict[str, Any] = {
            "text": self.text,
            "intent": self.intent.to_dict(),
            "intent_ranking": [intent.to_dict() for intent in self.intent_ranking],
            "entities": [entity.to_dict() for entity in self.entities],
        }
        if self.intents is not None:
            reply["intents"] = [intent.to_dict() for intent in self.intents]
        if self.response:
            reply["response_selector"] = self.response.to_dict()
        if self.fallback_reason:
            reply["fallback_reason"] = self.fallback_reason
        if self.parts:
            reply["parts"] = [part.to_dict() for part in self.parts]
        if self.decided_by:
            reply["decided_by"] = self.decided_by
        return reply
