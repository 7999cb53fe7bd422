"""Every format becomes `Example`s here."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dietlite.corpus import Corpus, Record
from dietlite.errors import DataError, listed
from dietlite.formats.collector import Collector, require_sound
from dietlite.formats.columns import Columns, parse_columns
from dietlite.formats.folder import read_folder, read_zip
from dietlite.formats.formats import EXPECTED, read_file
from dietlite.formats.formats import has_known_ending as has_known_ending
from dietlite.formats.rasa_config import project_of
from dietlite.formats.rows.memory import is_table, read_rows, rows_of
from dietlite.schema import Example

log = logging.getLogger(__name__)

FilePath = str | os.PathLike[str]
# A path, several paths, or rows in memory. A pandas DataFrame and a Hugging Face Dataset count as rows.
Source = FilePath | Iterable[FilePath] | Iterable[Example | Mapping[str, Any]]


def read(
    source: Source, *, skip_bad_rows: bool = False, encoding: str | None = None, columns: Columns | None = None
) -> list[Example]:
    """Reads labelled examples.

    A Rasa project's synonyms, regexes and lookup tables are not among them, so give `fit` the project's path.

    Args:
        source: A file or folder, a list of them, or rows in memory: `Example` objects, dicts, a pandas DataFrame or a
            Hugging Face Dataset.
        skip_bad_rows: Whether faulty rows are left out with a warning.
        encoding: The encoding of files that are not Unicode, such as `cp1251`. By default it is detected.
        columns: The columns or keys, where they are not the usual ones, as in `{"text": "body", "intent": "topic"}`.

    Raises:
        DataError: With all faults of the source, each by file and line.
    """
    return read_corpus(source, skip_bad_rows, encoding, columns).examples


def read_examples(source: Source) -> list[Example]:
    """Returns the examples of a source that needs no options."""
    return read_corpus(source).examples


def read_corpus(
    source: Source, skip_bad_rows: bool = False, encoding: str | None = None, columns: Columns | None = None
) -> Corpus:
    """Returns all that a source holds. Raises `DataError` if it has errors, and logs its warnings."""
    corpus = inspect(source, skip_bad_rows, encoding, columns)
    require_sound(corpus)
    announce(corpus)
    return corpus


def inspect(
    source: Source,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    columns: Columns | None = None,
    rows_name: str = "the data",
) -> Corpus:
    """Reads what it can, and leaves the problems in the result. Messages call rows in memory `rows_name`."""
    items: list[Any] = [source] if _is_path(source) else rows_of(source)
    if not items or not all(map(_is_path, items)):
        collector = Collector(rows_name, skip_bad_rows, encoding, parse_columns(columns))
        read_rows(items, collector, rows_name, from_table=is_table(source))
        return collector.finish()

    paths = list(dict.fromkeys(Path(item).expanduser() for item in items))
    collector = Collector(" and ".join(map(str, paths)), skip_bad_rows, encoding, parse_columns(columns))
    for path in paths:
        _read_path(path, collector)
    return collector.finish()


def read_messages(path: Path, encoding: str | None = None, columns: Columns | None = None) -> list[Record]:
    """Returns a file's texts to predict on, one for each row. They need no labels, and may be blank.

    A row's `reference_time`, `locale`, `timezone` and `allow` are in its record's `context`.
    """
    return read_message_corpus(path, encoding, columns).records


def read_message_corpus(path: Path, encoding: str | None = None, columns: Columns | None = None) -> Corpus:
    """As `read_messages`, but returns the whole `Corpus`."""
    collector = Collector(path, encoding=encoding, columns=parse_columns(columns), wants_labels=False)
    _read_path(path, collector)
    corpus = collector.finish()
    require_sound(corpus)
    announce(corpus)
    return corpus


def announce(corpus: Corpus) -> None:
    """Tells the user of all that was left out or guessed."""
    if corpus.unread:
        log.info("%s", listed("Not read", corpus.describe_unread()))
    if corpus.skipped:
        log.warning("%s", listed(f"Bad rows skipped: {len(corpus.skipped):,}", corpus.skipped))
    if corpus.warnings:
        log.warning("%s", listed(f"In {corpus.name}", corpus.warnings))


def _read_path(path: Path, collector: Collector) -> None:
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises if the name is too long)
        raise DataError(f"{path} does not exist. {EXPECTED}")
    collector.root = project_of(path)
    if path.is_dir():
        read_folder(path, collector)
    elif path.suffix.lower() == ".zip":
        read_zip(path, collector)
    else:
        read_file(path, collector)


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)
