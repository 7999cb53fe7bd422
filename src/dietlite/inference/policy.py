"""How a model turns its network's numbers into replies. The defaults leave the numbers as they are."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Policy:
    temperature: float = 1.0
    threshold: float = 0.0
    ambiguity_threshold: float = 0.0
    knows_gibberish: bool = False  # the intent nlu_fallback was learnt from made-up texts alone, so it is never ranked

    retrieval_intents: list[str] = field(default_factory=list)
    responses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    synonyms: dict[str, dict[str, str]] = field(default_factory=dict)  # by entity type or `ANY_TYPE`, then by wording
    extracted_regexes: list[str] = field(default_factory=list)
    extracted_lookups: list[str] = field(default_factory=list)
    extraction_ignores_case: bool = True
