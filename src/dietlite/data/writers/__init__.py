"""Examples to a file's text. Whatever a format cannot hold is noted, and so is lost only on the record."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dietlite.data.corpus import Record, Resources
from dietlite.data.writers.conll import write_conll
from dietlite.data.writers.losses import Losses
from dietlite.data.writers.plain import write_csv, write_jsonl
from dietlite.data.writers.rasa_yaml import write_yaml


class Writer(NamedTuple):
    write: Callable[[Sequence[Record], Resources, Losses], str]
    suffixes: tuple[str, ...]


WRITERS = {
    "jsonl": Writer(write_jsonl, (".jsonl", ".ndjson")),
    "yaml": Writer(write_yaml, (".yml", ".yaml")),
    "conll": Writer(write_conll, (".conll",)),
    "csv": Writer(write_csv, (".csv",)),
}


def format_for(suffix: str) -> str | None:
    return next((name for name, writer in WRITERS.items() if suffix.lower() in writer.suffixes), None)


def write(records: Sequence[Record], resources: Resources, to: str) -> tuple[str, list[str]]:
    """The text, and what it lacks."""
    losses = Losses()
    text = WRITERS[to].write(records, resources, losses)
    if any(record.part for record in records):
        losses.note("which split each row belongs to")
    if resources.threshold is not None or resources.extraction:
        losses.note("the settings of config.yml")
    return text, losses.describe()
