"""`dataset=files`: a user's own files, folders and rows as splits."""

import logging
import os
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import PlainValidator

from dietlite.corpus import Corpus, Record
from dietlite.data.splits import PARTS, SplitsWithResources
from dietlite.formats import Source, announce, inspect
from dietlite.formats.collector import require_sound
from dietlite.formats.columns import Columns

log = logging.getLogger(__name__)


def _check_paths(value: Any) -> Any:
    paths = value if isinstance(value, list | tuple) else [value]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError(f"expected a path or a list of paths, found {value!r}")
    return value


# A config can give only paths. Python's callers may give any source.
ConfiguredSource = Annotated[Source, PlainValidator(_check_paths)]


def read_splits(
    sources: Sequence[Source | None], skip_bad_rows: bool, encoding: str | None, columns: Columns | None = None
) -> SplitsWithResources:
    """`sources` has one for each of `PARTS`. Where one is None, the training source may hold that split too."""
    corpora: dict[object, Corpus] = {}
    for part, source in zip(PARTS, sources, strict=True):
        if source is not None and _identity(source) not in corpora:
            corpora[_identity(source)] = inspect(source, skip_bad_rows, encoding, columns, f"the {part} data")
    require_sound(*corpora.values())
    for corpus in corpora.values():
        announce(corpus)

    training = next(iter(corpora.values()))
    splits = []
    for part, source in zip(PARTS, sources, strict=True):
        records = _spare_part(training, part) if source is None else select(corpora[_identity(source)], part)
        splits.append([record.example for record in records])
    train, valid, test = splits
    places = {record.example: record.place for record in reversed(training.records)}  # the first copy counts
    return SplitsWithResources(train, valid, test, training.resources, places)


def select(corpus: Corpus, part: str) -> list[Record]:
    """Returns the records for a split: all of them, but for those that the files assign to another."""
    if not corpus.part(part):
        if part == "train" and (held := len(corpus.part("valid")) + len(corpus.part("test"))):
            log.warning("%s marks %s rows for testing and none for training, so all are used.", corpus.name, held)
        return corpus.records
    records = [record for record in corpus.records if record.part in (part, None)]
    if len(records) < len(corpus.records):
        _announce_split(corpus, part, records)
    return records


def _spare_part(corpus: Corpus, part: str) -> list[Record]:
    records = corpus.part(part) if corpus.part("train") else []
    if records:
        _announce_split(corpus, part, records)
    return records


def _announce_split(corpus: Corpus, part: str, records: Sequence[Record]) -> None:
    log.info("%s names its splits, so its %s rows of %s are used as such.", corpus.name, f"{len(records):,}", part)


def _identity(source: Source) -> object:
    """A source that serves several splits is read once."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)
