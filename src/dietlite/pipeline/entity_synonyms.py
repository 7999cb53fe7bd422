"""An entity's value: its synonym, or the listed value of which it is a misspelling."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from dietlite import errors
from dietlite.data.synonyms import ANY_TYPE, conflicts, gather_claims, to_table
from dietlite.pipeline.component import Component, TrainingData, extended
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity
from dietlite.text.language import Language, get_language
from dietlite.text.spelling import NearWords, fold, is_slip
from dietlite.text.tokenizer import normalize, wording

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

# The lengths from which a listed value may be typed with a slip, with any one edit, and with two. A wrong value does
# more harm than a wrong word, so these are stricter than the speller's: `iranian` must not become `italian`.
_SLIP_FROM = 4
_ONE_EDIT_FROM = 6
_TWO_EDITS_FROM = 10
_LONGEST_VALUE = 100
_RARER_BY = 2.3  # Warrington is less than 200 times rarer than Washington


@dataclass(eq=False)
class EntitySynonyms(Component):
    """Replaces the values of `doc.entities`. Their offsets stay as they are."""

    name = "entity_synonyms"

    mends_values: bool = False  # whether near misses of listed values and synonyms resolve

    synonyms: dict[str, dict[str, str]] = field(default_factory=dict)  # by entity type or `ANY_TYPE`, then by wording
    listed: dict[str, list[str]] = field(default_factory=dict)  # by entity type: what a near miss resolves to

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        previous = previous or type(self)()
        claims = gather_claims(data.examples, data.resources)
        if clashes := list(conflicts(claims)):
            log.warning("%s", errors.listed("Synonyms with several values", clashes, most=5))
        table = to_table(claims)
        for entity in extended(previous.synonyms, table):
            self.synonyms[entity] = previous.synonyms.get(entity, {}) | table.get(entity, {})
        if self.mends_values:
            self.listed = previous.listed | data.resources.lookups

    def has_work(self) -> bool:
        return bool(self.synonyms or self.listed)

    def initialize(self, pipeline: "Pipeline") -> None:
        language = get_language(pipeline.tokenizer.language)
        self._spellings = {}
        if self.mends_values:
            for entity in {*self.synonyms, *self.listed}:
                listed = self.listed.get(entity, [])
                self._spellings[entity] = _Spellings(listed, self.synonyms.get(entity, {}), language)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.entities = [self._with_value(entity) for entity in doc.entities]

    def _with_value(self, entity: Entity) -> Entity:
        value = self._resolve(entity.entity, entity.value or "")
        if value is None or value == entity.value:
            return entity
        return replace(entity, value=value, by_synonym=True)

    def _resolve(self, entity: str, typed: str) -> str | None:
        if self.synonyms:
            key = wording(typed)
            for owner in (entity, ANY_TYPE):
                if key in self.synonyms.get(owner, {}):
                    return self.synonyms[owner][key]
        for owner in (entity, ANY_TYPE):
            if owner in self._spellings and (value := self._spellings[owner].resolve(typed)):
                return value
        return None


class _Spellings:
    """The listed values and synonyms of one entity type, by their letters and digits."""

    def __init__(self, listed: Sequence[str], synonyms: Mapping[str, str], language: Language) -> None:
        self._language = language
        self._forms: dict[str, str] = {}  # by key: how the list spells it
        self._values: dict[str, tuple[str, ...]] = {}
        for value in listed:
            self._add(value, synonyms.get(wording(value), value) if synonyms else value)
        for form, value in synonyms.items():
            self._add(form, value)
        self._near = NearWords(key for key in self._values if key.isalpha())

    def _add(self, form: str, value: str) -> None:
        key = _key(form)
        self._forms.setdefault(key, form)
        values = self._values.get(key, ())
        if value not in values:
            self._values[key] = (*values, value)

    def resolve(self, typed: str) -> str | None:
        """The listed value that `typed` stands for. None if there is none, or if several are equally near."""
        key = _key(typed)
        if key in self._values:
            values = set(self._values[key])
            if normalize(typed) in map(normalize, values):  # another case alone is no reason to change it
                return typed
        elif key.isalpha() and len(key) <= _LONGEST_VALUE:  # with another digit, a code or an amount is another one
            values = self._nearest_values(key, typed)
        else:
            return None
        return values.pop() if len(values) == 1 else None

    def _nearest_values(self, typed_key: str, typed: str) -> set[str]:
        near = self._near.find(typed_key, most_edits=2)
        misses = [(edits, key) for edits, key in near if _is_near_miss(typed_key, key, edits)]
        nearest = [key for edits, key in misses if edits == misses[0][0]]
        if not any(self._is_misspelling(typed, self._forms[key]) for key in nearest):
            return set()
        return {value for key in nearest for value in self._values[key]}

    def _is_misspelling(self, typed: str, listed: str) -> bool:
        """Whether `typed` is a typo and not another word: Iceland is no misspelling of Ireland."""
        typed_words = typed.lower().split()
        listed_words = listed.lower().split()
        if len(typed_words) != len(listed_words):
            return True
        differing = [pair for pair in zip(typed_words, listed_words, strict=True) if fold(pair[0]) != fold(pair[1])]
        return all(self._language.is_misspelling(word, meant, _RARER_BY) for word, meant in differing)


def _key(value: str) -> str:
    """The value without accents, apostrophes, spaces, and hyphens between words."""
    folded = fold(value).replace(" ", "").replace("'", "")
    words = folded.replace("-", "")
    return words if words.isalpha() else folded


def _is_near_miss(typed: str, listed: str, edits: int) -> bool:
    if is_slip(typed, listed):
        return len(listed) >= _SLIP_FROM
    if typed[-1] != listed[-1]:  # another ending makes another word: Daniel and Daniela, Austria and Austrian
        return False
    if edits == 1:
        return len(listed) >= _ONE_EDIT_FROM
    return min(len(typed), len(listed)) >= _TWO_EDITS_FROM
