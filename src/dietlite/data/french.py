"""The corpora of the French benchmark, and MASSIVE, which is open and stands in for them."""

import logging
import shutil
import tarfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from dietlite.corpus import Corpus
from dietlite.data.download import Published, cache_folder, data_folder, fetch, find_supplied
from dietlite.data.splits import Splits
from dietlite.data.user_files import read_splits
from dietlite.errors import DataError
from dietlite.files import staged
from dietlite.formats import announce, read_corpus
from dietlite.formats.collector import Collector, require_sound
from dietlite.formats.corpora.media import read_media
from dietlite.schema import Example

log = logging.getLogger(__name__)

Locale = Annotated[str, Field(pattern="^[a-z]{2}-[A-Z]{2}$")]
Locales = Locale | Annotated[list[Locale], Field(min_length=1)]

_ARCHIVE = "amazon-massive-dataset-1.1.tar.gz"
_MASSIVE = Published(
    f"massive/{_ARCHIVE}",
    f"https://amazon-massive-nlu-dataset.s3.amazonaws.com/{_ARCHIVE}",
    "4cba5faa11c71437928e17cb1b9b3d8b8e727e7ea363a3a9a8045e19c0491577",
)
_FILE_STEMS = ("train", "dev", "test")
_MEDIA_XML = (  # for training, validation and testing
    [f"media/media_lot{lot}.xml" for lot in range(1, 5)],
    ["media/media_testHC_a_blanc.xml"],
    ["media/media_testHC.xml"],
)


def massive(locale: Locales, test_locale: Locales | None = None) -> Splits:
    """FitzGerald et al. (2023), in one locale or in several at once.

    With `test_locale`, only the test split is in that locale, so that nothing of it steers the training.
    """
    corpus = _read_massive(locale)
    tested_on = _read_massive(test_locale) if test_locale else corpus
    return Splits(corpus.examples_of("train"), corpus.examples_of("valid"), tested_on.examples_of("test"))


def _read_massive(locale: str | Sequence[str]) -> Corpus:
    locales = [locale] if isinstance(locale, str) else locale
    return read_corpus([find_supplied(f"massive/{one}.jsonl") or _unpacked(one) for one in locales])


def _unpacked(locale: str) -> Path:
    """Returns a locale's file in the cache. The first time, it is taken out of the downloaded archive."""
    target = cache_folder() / f"massive/{locale}.jsonl"
    if target.is_file():
        return target
    path = fetch(_MASSIVE)
    try:
        with tarfile.open(path) as archive:
            members = {Path(member.name).stem: member for member in archive if member.name.endswith(".jsonl")}
            source = archive.extractfile(members[locale]) if locale in members else None
            if source is None:
                raise DataError(f"MASSIVE has no locale {locale}. Choose from: {', '.join(sorted(members))}.")
            with staged(target) as draft, draft.open("wb") as out:
                shutil.copyfileobj(source, out)
    except (tarfile.TarError, EOFError) as error:
        raise DataError(f"{path} is not a whole archive: {error}. Get it again from {_MASSIVE.url}") from error
    return target


def atis_fr(skip_bad_rows: bool = True) -> Splits:
    """The French part of MultiATIS++ (Xu, Haider and Mansour, 2020). Some published rows have more tags than words."""
    names = [f"atis_fr/{part}_FR.tsv" for part in _FILE_STEMS]
    paths = _supplied(names)
    if not paths:
        raise _licensed("ATIS-FR", 'MultiATIS++, which the LDC publishes as "ATIS - Seven Languages"', names)
    return read_splits(paths, skip_bad_rows, None)


def media(labels: Literal["full", "relax"] = "full", skip_bad_rows: bool = False) -> Splits:
    """Bonneau-Maynard et al. (2005), from its XML or from columns."""
    if paths := _supplied([f"media/{labels}/{part}.txt" for part in _FILE_STEMS]):
        return read_splits(paths, skip_bad_rows, None)

    xml_parts = [_supplied(names) for names in _MEDIA_XML]
    if all(xml_parts):
        return Splits(*(_read_xml(part, labels == "full", skip_bad_rows) for part in xml_parts))

    columns = [f"media/{part}.txt" for part in _FILE_STEMS]
    if paths := _supplied(columns):
        if labels == "relax":
            log.warning("Columns do not set specifiers apart, so the labels of media/*.txt are taken as they are.")
        return read_splits(paths, skip_bad_rows, None)
    raise _licensed("MEDIA", "ELRA-S0272, at https://catalogue.elra.info", columns, list(chain(*_MEDIA_XML)))


def _read_xml(paths: Sequence[Path], specifiers: bool, skip_bad_rows: bool) -> list[Example]:
    collector = Collector(paths[0].parent, skip_bad_rows)
    for path in paths:
        with collector.file(path):
            read_media(path, collector, specifiers)
    corpus = collector.finish()
    require_sound(corpus)
    announce(corpus)
    return corpus.examples


def _supplied(names: Sequence[str]) -> list[Path]:
    """Returns the paths of these files below DIETLITE_DATA if all are there, and else an empty list."""
    paths = list(filter(None, map(find_supplied, names)))
    return paths if len(paths) == len(names) else []


def _licensed(name: str, source: str, *layouts: Sequence[str]) -> DataError:
    place = data_folder() or "a folder that DIETLITE_DATA names"
    files = "\n  or ".join(", ".join(names) for names in layouts)
    return DataError(
        f"{name} is licensed, so it cannot be downloaded. Get {source}.\n  Then put these below {place}:\n  {files}\n"
        "  dataset=massive is an open French corpus."
    )
