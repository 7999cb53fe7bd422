"""How a model turns its network's numbers into replies. The defaults leave the numbers as they are."""

from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Policy:
    """The contents of a saved model's policy.json. A field's default is what a model without that field means."""

    temperature: float = 1.0
    ridge_share: float = 0.3  # of the vote on the intent, if the model has a ridge regression
    threshold: float = 0.0
    ambiguity_threshold: float = 0.0
    ambiguity_at_zero: bool = False  # as in Rasa, a threshold of 0 leaves `ambiguity_threshold` in force
    never_falls_back: bool = False  # not even for a message like the user's own examples of nlu_fallback
    knows_gibberish: bool = False  # the intent nlu_fallback was learnt from made-up texts alone, so it is never ranked

    combinations: list[str] = field(default_factory=list)  # with several intents a text: the examples' labels
    retrieval_intents: list[str] = field(default_factory=list)
    responses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    answer_intents: dict[str, str] = field(default_factory=dict)  # by entity type: the intent of its value alone
    bare_intents: dict[str, dict[str, float]] = field(default_factory=dict)  # by the form of a short, unknown message
    bare_name_type: str | None = None  # the entity type of an unknown name that is a message by itself
    refusing_intents: list[str] | None = None  # those that a refusal may have; None allows all

    synonyms: dict[str, dict[str, str]] = field(default_factory=dict)  # by entity type or `ANY_TYPE`, then by wording
    listed_values: dict[str, list[str]] = field(default_factory=dict)  # by entity type: what a near miss resolves to
    mends_values: bool = False  # whether near misses of listed values and synonyms resolve
    extracted_regexes: list[str] = field(default_factory=list)
    extracted_lookups: list[str] = field(default_factory=list)
    extraction_ignores_case: bool = True

    joining_signs: dict[str, str] = field(default_factory=dict)  # by entity type: signs at which its values do not end
    entity_temperature: float = 1.0

    builtin: list[str] = field(default_factory=list)  # the dimensions of the built-in values that replies get
    types: dict[str, str] = field(default_factory=dict)  # by learnt entity type: the dimension that it resolves as
    locale: str | None = None
    timezone: str | None = None  # None is that of the machine that predicts

    def with_threshold(self, threshold: float) -> Self:
        """The policy with a threshold that the user gave, for whom 0 means no fallback at all."""
        return replace(self, threshold=float(threshold), never_falls_back=threshold == 0, ambiguity_at_zero=False)
