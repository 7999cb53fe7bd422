"""Makes an entity of each match of some regexes and lookup tables, as Rasa's RegexEntityExtractor does."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Self

from dietlite.corpus import Extraction
from dietlite.errors import some_of
from dietlite.features.patterns import Patterns
from dietlite.pipeline.component import Component, TrainingData, extended
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, Example, Span, without_overlaps
from dietlite.text.tokenizer import tokenize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

_TRUSTED_FROM = 0.95  # the share of a table's matches in the examples that must be marked as its type


@dataclass(eq=False)
class EntityRuler(Component):
    """Adds to `doc.entities`. The patterns themselves are the featurizer's."""

    name = "entity_ruler"

    extract: bool | None = None  # by all patterns, or by none; None leaves it to the project's config.yml
    trusts_lists: bool = False  # whether it also extracts by the lookup tables that the examples bear out

    regexes: list[str] = field(default_factory=list)  # the names of those that it extracts by
    lookups: list[str] = field(default_factory=list)
    ignores_case: bool = True

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        """Chooses the patterns to extract, by `extract`, or else config.yml, or else the previous model."""
        previous = previous or type(self)()
        project = data.resources.extraction
        patterns = data.pipeline.featurizer.patterns
        self.ignores_case = not project.case_sensitive if project else previous.ignores_case
        self.regexes = list(patterns.regexes)
        self.lookups = list(patterns.lookups)
        if project and data.resources.synonyms:  # Rasa extracts by no table that was made of synonyms alone
            self.lookups = [name for name in self.lookups if name in (*data.resources.lookups, *previous.lookups)]

        if self.extract is not None:
            self._keep_as_asked(data)
            return
        if project:
            self._keep_as_rasa_does(data, project)
        else:
            self.regexes = previous.regexes
            self.lookups = previous.lookups
        if self.trusts_lists and (project is None or project.lookups):
            self._add_trusted_lookups(data, patterns)

    def has_work(self) -> bool:
        return bool(self.regexes or self.lookups)

    def initialize(self, pipeline: "Pipeline") -> None:
        self._patterns = pipeline.featurizer.patterns.only(self.regexes, self.lookups, self.ignores_case)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.entities = [one for one in doc.entities if not self._patterns.is_stop_word(one, doc.typed)]
            if matches := self._patterns.find(doc.text, doc.typed):
                # Of two as long, the network's entity wins, since it has read the context.
                found = [one for one in doc.entities if not _is_enumeration(one, matches, doc.text)]
                doc.entities = without_overlaps([*found, *(_to_entity(match, doc) for match in matches)])

    def _keep_only(self, names: set[str]) -> None:
        self.regexes = [name for name in self.regexes if name in names]
        self.lookups = [name for name in self.lookups if name in names]

    def _keep_as_asked(self, data: TrainingData) -> None:
        """Chooses every pattern, except those named after an intent, which are only features."""
        hints = {*data.labels.intents} - {*data.labels.tags.entities}
        self._keep_only({*self.regexes, *self.lookups} - hints if self.extract else set())
        if self.extract and not self.has_work():
            log.warning("inference.extract has no effect: the data has no regex or lookup table of an entity.")

    def _keep_as_rasa_does(self, data: TrainingData, project: Extraction) -> None:
        """Chooses the patterns whose type an example marks, as Rasa does."""
        self.regexes = self.regexes if project.regexes else []
        self.lookups = self.lookups if project.lookups else []
        marked = set(data.labels.tags.entities)
        if unmarked := [name for name in (*self.regexes, *self.lookups) if name not in (*marked, *data.labels.intents)]:
            log.warning("%s: not extracted, as no example marks one. inference.extract=true would.", some_of(unmarked))
        self._keep_only(marked)

    def _add_trusted_lookups(self, data: TrainingData, patterns: Patterns) -> None:
        trusted = _find_trusted_lookups(data.examples, patterns)
        if data.resources.extraction:
            trusted = [name for name in trusted if name in data.labels.tags.entities]
        if trusted:
            log.info("Each listed value of %s is found, unless you add inference.extract=false.", some_of(trusted))
        self.lookups = extended(self.lookups, trusted)


def _is_enumeration(entity: Entity, matches: Sequence[Span], text: str) -> bool:
    """Whether it runs from one listed value to another, with a word or a mark between them: `Texas or Ohio`."""
    inside = [match for match in matches if match.entity == entity.entity and entity.overlaps(match)]
    if len(inside) < 2 or (inside[0].start, inside[-1].end) != (entity.start, entity.end):
        return False
    return all(text[left.end : right.start].strip() for left, right in pairwise(inside))


def _to_entity(match: Span, doc: Doc) -> Entity:
    """Makes an entity of a match, with the role and group of what the network found there."""
    same = (entity for entity in doc.entities if entity.entity == match.entity and entity.overlaps(match))
    base = next(same, Entity(match.start, match.end, match.entity, confidence=1.0))
    value = doc.text[match.start : match.end]
    return replace(base, start=match.start, end=match.end, value=value, confidence=1.0, by_pattern=True)


def _find_trusted_lookups(examples: Sequence[Example], patterns: Patterns) -> list[str]:
    """The tables whose every match can be taken for an entity, going by the examples.

    If examples mark a table's type, they must mark nearly all its matches as that. If none does, none of its matches
    may be marked as another type: a table `countries` beside a type `country` is only a hint.
    """
    if not patterns.lookups:
        return []
    marked = {span.entity for example in examples for span in example.entities}
    intents = {example.intent for example in examples}
    outcomes: Mapping[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for match in patterns.find(example.text, tokenize(example.text)):
            outcomes[match.entity][_outcome(match, example)] += 1
    trusted = []
    for name in patterns.lookups:
        counts = outcomes[name]
        if name in marked:
            if counts["marked"] >= _TRUSTED_FROM * counts.total():
                trusted.append(name)
        elif name not in intents and not counts["other entity"]:
            trusted.append(name)
    return trusted


def _outcome(match: Span, example: Example) -> str:
    for span in example.entities:
        if span.entity == match.entity and span.start <= match.start and match.end <= span.end:
            return "marked"
        if span.overlaps(match):
            return "other entity"
    return "unmarked"
