"""Makes `Doc`s of what a caller gives: texts, and for each what the dialogue knows about it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from datetime import datetime
from typing import Any, TypeVar

from dietlite.errors import ConfigError, DataError, some_of
from dietlite.pipeline.allowed_intents import AllowedIntents
from dietlite.values.options import read_locale, read_now, read_timezone

Value = TypeVar("Value")

Names = str | Collection[str] | None  # one name, or several
BatchNames = Names | Sequence[Names]  # those for all texts, or for each text its own
Now = datetime | str | None  # a `datetime` or its ISO 8601. None is the clock's time
BatchNow = Now | Sequence[Now]
BatchSetting = str | Sequence[str | None] | None


def read_texts(texts: Iterable[str], method: str) -> list[str]:
    """The texts as a list. Raises `TypeError` for what would be iterated as something else than texts."""
    if isinstance(texts, str):
        raise TypeError(f"{method} takes several texts. For one, use parse, or pass a list.")
    if hasattr(texts, "columns") or hasattr(texts, "column_names") or isinstance(texts, Mapping):
        raise TypeError(f'{method} takes texts, not a {type(texts).__name__}. Pass a column, as in table["text"].')
    texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"A text must be a str, not {type(text).__name__}.")
    return texts


def read_expects(expect: BatchNames, count: int, entity_types: Collection[str] | None = None) -> list[tuple[str, ...]]:
    """The expected types of each of `count` texts. They must be among the `entity_types`, if those are given."""

    def read(names: object) -> tuple[str, ...]:
        types = () if names is None else _read_names(names, 'expect takes a list of entity types, such as ["city"].')
        for name in types:
            if entity_types is not None and name not in entity_types:
                choices = some_of(sorted(entity_types), most=20) or "none"
                raise DataError(
                    f"expect names {name[:100]!r}, which is not one of the model's entity types: {choices}."
                )
        return types

    return _for_each_text(expect, count, "expect", read, is_for_all=_is_one_list(expect))


def read_allows(allow: BatchNames, count: int, component: AllowedIntents | None) -> list[frozenset[str] | None]:
    """The allowed intents of each of `count` texts, as the model's `component` understands their names."""

    def read(names: object) -> frozenset[str] | None:
        if names is None:
            return None
        if component is None:
            raise DataError(f"allow names intents, and this model has none, or has {AllowedIntents.name} disabled.")
        return component.labels_of(_read_names(names, 'allow takes a list of intents, such as ["yes", "no"].'))

    return _for_each_text(allow, count, "allow", read, is_for_all=_is_one_list(allow))


def read_nows(now: BatchNow, count: int) -> list[datetime | None]:
    """The reference time of each of `count` texts."""
    return _for_each_text(now, count, "now", _optional(read_now))


def read_locales(locale: BatchSetting, count: int) -> list[str | None]:
    """The locale of each of `count` texts."""
    return _for_each_text(locale, count, "locale", _optional(read_locale))


def read_timezones(timezone: BatchSetting, count: int) -> list[str | None]:
    """The time zone of each of `count` texts."""
    return _for_each_text(timezone, count, "timezone", _optional(read_timezone))


def _for_each_text(
    given: Any, count: int, name: str, read: Callable[[Any], Value], is_for_all: bool = False
) -> list[Value]:
    if is_for_all or not isinstance(given, list | tuple):
        return [read(given)] * count
    if len(given) != count:
        raise DataError(f"There are {count} texts, but {name} has {len(given)} items. Give one for each text.")
    return [read(one) for one in given]


def _optional(read: Callable[[Any], Value]) -> Callable[[Any], Value | None]:
    def read_if_given(given: Any) -> Value | None:
        try:
            return None if given is None else read(given)
        except ConfigError as error:  # the fault lies with this message, and not with the model's settings
            raise DataError(str(error)) from None

    return read_if_given


def _is_one_list(given: Any) -> bool:
    return isinstance(given, Sequence | Set) and all(isinstance(one, str) for one in given)


def _read_names(names: Any, mistake: str) -> tuple[str, ...]:
    if isinstance(names, str):
        return (names,)
    if not _is_one_list(names):
        raise DataError(mistake)
    return tuple(dict.fromkeys(names))
