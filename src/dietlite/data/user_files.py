"""`dataset=files`: a user's own files and folders as splits."""

import logging
from collections.abc import Sequence
from pathlib import Path

from dietlite.data.corpus import Corpus, Record
from dietlite.data.readers import announce, inspect
from dietlite.data.readers.collector import require_sound
from dietlite.data.splits import PARTS, SplitsWithResources

log = logging.getLogger(__name__)


def read_splits(paths: Sequence[Path | None], skip_bad_rows: bool, encoding: str | None) -> SplitsWithResources:
    """`paths` has one for each of `PARTS`. Where one is None, the training files may hold that split too."""
    read = {path: inspect(path, skip_bad_rows, encoding) for path in dict.fromkeys(paths) if path}
    require_sound(*read.values())
    for corpus in read.values():
        announce(corpus)
    training = next(iter(read.values()))
    train, valid, test = (
        [record.example for record in (select(read[path], part) if path else _spare_part(training, part))]
        for part, path in zip(PARTS, paths, strict=True)
    )
    return SplitsWithResources(train, valid, test, training.resources)


def select(corpus: Corpus, part: str) -> list[Record]:
    """Those of that split if the files name their splits, and otherwise all."""
    records = corpus.part(part) or corpus.records
    if len(records) < len(corpus.records):
        log.info("%s names its splits, so its %s rows of %s are used as such.", corpus.path, f"{len(records):,}", part)
    return records


def _spare_part(corpus: Corpus, part: str) -> list[Record]:
    return select(corpus, part) if corpus.part("train") and corpus.part(part) else []
