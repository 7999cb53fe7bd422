"""Entities that are given by offsets, in the spellings of the usual tools."""

import re
from typing import Any, NamedTuple

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import find_rejection, plain_name
from dietlite.formats.examples import DETAILS, details_of, shown
from dietlite.schema import Span

NESTED = "an entity has others nested in it, which are used in its place"

_WHOLE = re.compile(r"-?[0-9]{1,9}(\.0)?")  # exports also write 7.0 and "7"
# The keys are plain names, so `start_offset` and `startOffset` are one.
_TYPE_KEYS = "entity label labels entitytype entityname entitygroup slot slotname category type tag name".split()  # noqa: SIM905
_SURFACE_KEYS = ("text", "body", "token", "word", "surface", "matchtext")
_PAIR_KEYS = ("span", "location", "offsets", "position", "positions")


class _Offsets(NamedTuple):
    start: str
    end: str
    end_is: str = "exclusive"  # or inclusive, or length
    in_utf16: bool = False


_OFFSETS = (
    _Offsets("start", "end"),
    _Offsets("startoffset", "endoffset", in_utf16=True),  # doccano
    _Offsets("startchar", "endchar"),  # spaCy
    _Offsets("startindex", "endindex"),
    _Offsets("begin", "end"),
    _Offsets("beginoffset", "endoffset"),  # Amazon Comprehend
    _Offsets("from", "to"),
    _Offsets("startpos", "endpos", "inclusive", in_utf16=True),  # LUIS
    _Offsets("startcharindex", "endcharindex", "inclusive", in_utf16=True),  # LUIS's lists of labelled utterances
    _Offsets("offset", "length", "length", in_utf16=True),  # CLU
    _Offsets("start", "length", "length"),
)
_KNOWN_KEYS = {*_TYPE_KEYS, *_SURFACE_KEYS, *_PAIR_KEYS, *DETAILS, "valuespan", "children"}
_KNOWN_KEYS.update(key for offsets in _OFFSETS for key in offsets[:2])


class Mention(NamedTuple):
    """An entity as a file gives it, before its offsets have been checked against the text."""

    span: Span
    surface: str | None = None  # the words that the file says are there
    has_offsets: bool = True
    in_utf16: bool = False  # the offsets count an emoji as two, as JavaScript and .NET do


def holds_entities(value: Any) -> bool:
    """Tells whether a value has the shape of entities, under whatever key it stands."""
    if isinstance(value, dict):
        return bool(value) and all(map(_is_placed, value.values()))
    if not isinstance(value, list) or not value:
        return False
    if isinstance(value[0], dict):
        return _is_placed(value[0]) and _type_of(_plain_fields(value[0])) is not None
    return isinstance(value[0], list) and len(value[0]) >= 3 and _is_pair(value[0][:2])


def _is_placed(entity: Any) -> bool:
    """Tells whether an entity has offsets, or words that can be looked for."""
    if isinstance(entity, dict):
        fields = _plain_fields(entity)
        return bool(_find_offsets(fields)) or isinstance(_surface_of(fields) or fields.get("value"), str)
    if isinstance(entity, list):
        return _is_pair(entity) or all(map(_is_placed, entity))
    return isinstance(entity, str | int | None)


def parse_mentions(entities: Any, collector: Collector) -> list[Mention]:
    """Reads a list of objects, a list of `[start, end, type]`, or an object with the types as its keys."""
    if _is_in_columns(entities):
        entities = [dict(zip(entities, fields, strict=True)) for fields in zip(*entities.values(), strict=True)]
    elif isinstance(entities, dict):
        entities = _by_type(entities, collector)
    if not isinstance(entities, list):
        raise DataError(f'expected a list of objects under "entities", found {shown(entities)}')
    mentions = []
    for entity in entities:
        mentions += _parse_entity(entity, collector)
    return mentions


def _is_in_columns(entities: Any) -> bool:
    """Tells whether entities are as Hugging Face saves them: `{"start": [...], "end": [...], "label": [...]}`."""
    if not isinstance(entities, dict) or not all(isinstance(column, list) for column in entities.values()):
        return False
    lengths = {len(column) for column in entities.values()}
    return len(lengths) == 1 and _find_offsets(_plain_fields(entities)) is not None


def _by_type(entities: dict[str, Any], collector: Collector) -> list[dict[str, Any]]:
    """Reads `{"city": "Bern"}`, `{"city": [7, 11]}` and `{"city": {"span": [7, 11]}}`, also with several in a list."""
    found = []
    for name, given in entities.items():
        for one in given if isinstance(given, list) and not _is_pair(given) else [given]:
            if _is_pair(one):
                found.append({"entity": name, "span": one})
            elif isinstance(one, dict):
                fields = {**one, "entity": name}
                if isinstance(fields.get("value"), dict | list):
                    collector.tell("a value with parts, such as a date's, is left out", shown(fields.pop("value")))
                found.append(fields)
            elif one not in (None, ""):
                found.append({"entity": name, "text": str(one)})
    return found


def _parse_entity(entity: Any, collector: Collector) -> list[Mention]:
    if isinstance(entity, list) and len(entity) >= 3:
        entity = {"start": entity[0], "end": entity[1], "entity": entity[2]}
    fields = _plain_fields(entity) if isinstance(entity, dict) else {}
    name = _type_of(fields)
    if name is None:
        raise DataError(f'expected an entity with its type under "entity", found {shown(entity)}')
    if rejection := find_rejection(entity):
        collector.tell(f"a span is left out, since {rejection}")
        return []
    collector.pass_over(*(f"{key!r} of entities" for key in entity if plain_name(key) not in _KNOWN_KEYS))
    if isinstance(fields.get("labels"), list) and len(fields["labels"]) > 1:
        collector.tell("a span has several labels, of which the first is used", shown(fields["labels"]))
    if fields.get("children"):
        collector.tell(NESTED, name)
        return parse_mentions(fields["children"], collector)

    details = details_of(fields)
    surface = _surface_of(fields)
    offsets = _find_offsets(fields)
    if offsets is None:
        surface = surface or details.get("value")
        if not surface:
            raise DataError(f'expected whole numbers for "start" and "end", found {shown(entity)}')
        return [Mention(Span(0, 0, name, **details), surface, has_offsets=False)]
    start, end = _read_offsets(fields[offsets.start], fields[offsets.end], offsets)
    is_label_studio = isinstance(fields.get("labels"), list)
    return [Mention(Span(start, end, name, **details), surface, in_utf16=offsets.in_utf16 or is_label_studio)]


def _plain_fields(entity: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields under their plain names, with offsets that stand in a pair or an object taken out of it."""
    fields = {plain_name(key): value for key, value in entity.items()}
    for key in _PAIR_KEYS:
        if _is_pair(fields.get(key)):
            return {"start": fields[key][0], "end": fields[key][1], **fields}
    for key in ("span", "valuespan"):
        if isinstance(fields.get(key), dict):
            inner = {plain_name(name): value for name, value in fields[key].items()}
            return {"startindex": 0, **inner, **fields}  # protobuf's JSON leaves out a zero
    return fields


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(type(number) is int for number in value)


def _type_of(fields: dict[str, Any]) -> str | None:
    for key in _TYPE_KEYS:
        name = fields.get(key)
        if isinstance(name, list) and name:
            name = name[0]
        if type(name) in (str, int) and str(name).strip():
            return str(name).strip()
    return None


def _surface_of(fields: dict[str, Any]) -> str | None:
    return next((fields[key] for key in _SURFACE_KEYS if isinstance(fields.get(key), str)), None)


def _find_offsets(fields: dict[str, Any]) -> _Offsets | None:
    return next((offsets for offsets in _OFFSETS if offsets.start in fields and offsets.end in fields), None)


def to_offset(number: Any) -> int:
    """Reads a whole number, however an export writes it."""
    if not _WHOLE.fullmatch(str(number)):
        raise DataError(f'expected whole numbers for "start" and "end", found {shown(number)}')
    return int(float(number))


def _read_offsets(first: Any, second: Any, offsets: _Offsets) -> tuple[int, int]:
    start, end = to_offset(first), to_offset(second)
    if offsets.end_is == "inclusive":
        return start, end + 1
    if offsets.end_is == "length":
        return start, start + end
    return start, end
