"""What a model can answer, and the numbers that its network gives for those answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dietlite.schema import Example, split_intents
from dietlite.text.tags import TagSet

DETAILS = ("role", "group")  # what an entity can have besides its type
Floats = NDArray[np.floating[Any]]
Floats32 = NDArray[np.float32]
Choices = Sequence[tuple[str, str | None]]  # an entity type, and one of its roles or groups


@dataclass(frozen=True)
class Labels:
    """All that a model can answer. Any part may be empty."""

    intents: tuple[str, ...]
    tags: TagSet
    details: Mapping[str, Choices] = field(default_factory=dict)  # by some of `DETAILS`
    multi_intent: bool = False  # whether any number of `intents` can apply to one text

    @property
    def has_one_intent(self) -> bool:
        """Whether the model chooses exactly one of its intents for each text."""
        return bool(self.intents) and not self.multi_intent

    def intents_in(self, label: str | None) -> frozenset[str]:
        """The intents that an example's label names. Without `multi_intent`, `card+lost` is one."""
        if self.multi_intent:
            return split_intents(label)
        return frozenset([label] if label else [])

    def to_targets(self, examples: Sequence[Example]) -> Floats32:
        """`[examples, intents]`, with 1 for each of the model's intents that an example has."""
        columns = {intent: column for column, intent in enumerate(self.intents)}
        targets = np.zeros((len(examples), len(columns)), np.float32)
        for row, example in zip(targets, examples, strict=True):
            row[[columns[intent] for intent in self.intents_in(example.intent) if intent in columns]] = 1
        return targets


@dataclass(frozen=True)
class Output:
    """The network's numbers for some sentences. What it has no head for is None."""

    intents: Floats | None  # [sentences, intents], probabilities
    tags: NDArray[np.int64] | None  # [tokens], sentence after sentence
    marginals: Floats | None  # [tokens], the probability of each of `tags`
    details: Mapping[str, Floats] = field(default_factory=dict)  # [tokens, choices], scores
    embeddings: Floats | None = None  # [sentences, width], the vectors that the intents are read from
