"""Examples to a file's text. Whatever a format cannot hold is noted, so that the user can be told."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dietlite.corpus import Record, Resources
from dietlite.formats.writers.conll import write_conll
from dietlite.formats.writers.losses import Losses
from dietlite.formats.writers.plain import write_csv, write_jsonl
from dietlite.formats.writers.rasa_yaml import write_yaml


class Writer(NamedTuple):
    """How to write a format, and the endings of its files."""

    write: Callable[[Sequence[Record], Resources, Losses], str]
    suffixes: tuple[str, ...]


WRITERS = {
    "jsonl": Writer(write_jsonl, (".jsonl", ".ndjson")),
    "yaml": Writer(write_yaml, (".yml", ".yaml")),
    "conll": Writer(write_conll, (".conll",)),
    "csv": Writer(write_csv, (".csv",)),
}


def format_for(suffix: str) -> str | None:
    """Returns the name of the format that has this ending, if one can be written."""
    return next((name for name, writer in WRITERS.items() if suffix.lower() in writer.suffixes), None)


def write(records: Sequence[Record], resources: Resources, to: str) -> tuple[str, list[str]]:
    """Returns the text in the format `to`, and a line for each kind of thing that it lacks."""
    losses = Losses()
    text = WRITERS[to].write(records, resources, losses)
    if resources.threshold is not None or resources.extraction:
        losses.note("the settings of config.yml")
    return text, losses.describe()
