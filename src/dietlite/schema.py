"""What goes into a model and what comes out. Offsets count Python characters in the text exactly as given."""

from dataclasses import asdict, dataclass
from typing import Any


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

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "confidence": self.confidence}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entity(Span):
    """A predicted span."""

    confidence: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "entity": self.entity,
            "start": self.start,
            "end": self.end,
            "value": self.value,
            "confidence_entity": self.confidence,
        }


@dataclass(frozen=True, slots=True)
class Prediction:
    """A model's answer to one text. `to_dict` gives Rasa's reply shape."""

    text: str
    intent: Intent = Intent(None, 0.0)
    intent_ranking: tuple[Intent, ...] = ()
    entities: tuple[Entity, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "intent": self.intent.to_dict(),
            "intent_ranking": [intent.to_dict() for intent in self.intent_ranking],
            "entities": [entity.to_dict() for entity in self.entities],
        }
