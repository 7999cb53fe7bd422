"""What goes into a model and what comes out. Offsets count Python characters in the text exactly as given."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

FALLBACK = "nlu_fallback"


@dataclass(frozen=True, slots=True)
class Span:
    """An entity of type `entity` at `text[start:end]`."""

    start: int
    end: int
    entity: str
    value: str | None = None
    role: str | None = None
    group: str | None = None

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled sentence."""

    text: str
    intent: str | None = None
    entities: tuple[Span, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        entities = [{key: value for key, value in asdict(span).items() if value is not None} for span in self.entities]
        return {"text": self.text, "intent": self.intent, "entities": entities}


@dataclass(frozen=True, slots=True)
class Intent:
    """A predicted intent. `name` is None if the text is blank or the model knows no intents."""

    name: str | None
    confidence: float
    full_name: str | None = None  # `faq/hours`, where `name` is the retrieval intent `faq`

    def to_dict(self) -> dict[str, Any]:
        full = {"full_retrieval_intent_name": self.full_name} if self.full_name else {}
        return {"name": self.name, "confidence": self.confidence, **full}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entity(Span):
    """A predicted span."""

    confidence: float
    role_confidence: float | None = None
    group_confidence: float | None = None
    by_pattern: bool = False  # a regex or lookup table found it
    by_synonym: bool = False  # `value` is not the text as written

    def to_dict(self) -> dict[str, Any]:
        optional = {
            "role": self.role,
            "confidence_role": self.role_confidence,
            "group": self.group,
            "confidence_group": self.group_confidence,
            "extractor": "RegexEntityExtractor" if self.by_pattern else None,
            "processors": ["EntitySynonymMapper"] if self.by_synonym else None,
        }
        return {
            "entity": self.entity,
            "start": self.start,
            "end": self.end,
            "value": self.value,
            "confidence_entity": self.confidence,
            **{key: value for key, value in optional.items() if value is not None},
        }


@dataclass(frozen=True, slots=True)
class Response:
    """What to answer if the text has the retrieval intent `intent`, the likeliest of `retrieval_intents`."""

    intent: str
    ranking: tuple[Intent, ...]  # of its labels, such as `faq/hours`
    variants: Sequence[Mapping[str, Any]] = field(hash=False)  # those of the best label, such as `{"text": ...}`
    retrieval_intents: Sequence[str] = field(hash=False)

    @property
    def key(self) -> str | None:
        return self.ranking[0].name

    @property
    def confidence(self) -> float:
        return self.ranking[0].confidence

    def to_dict(self) -> dict[str, Any]:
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
    """A model's answer to one text. `to_dict` gives Rasa's reply shape."""

    text: str
    intent: Intent = Intent(None, 0.0)
    intent_ranking: tuple[Intent, ...] = ()
    entities: tuple[Entity, ...] = ()
    guess: Intent = field(default=Intent(None, 0.0), compare=False)  # before the fallback, and by its full name
    response: Response | None = None  # if the model has retrieval intents

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "intent": self.intent.to_dict(),
            "intent_ranking": [intent.to_dict() for intent in self.intent_ranking],
            "entities": [entity.to_dict() for entity in self.entities],
            **({"response_selector": self.response.to_dict()} if self.response else {}),
        }
