"""Which reader a file gets."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.corpora.conll import looks_like_conll, read_conll
from dietlite.data.readers.corpora.media import looks_like_media, read_media
from dietlite.data.readers.corpora.seq import SEQ_FILES, read_seq
from dietlite.data.readers.decoding import preview
from dietlite.data.readers.jsonl import read_jsonl
from dietlite.data.readers.rasa.markdown import looks_like_markdown, read_markdown
from dietlite.data.readers.rasa.nlu_json import looks_like_json, read_json
from dietlite.data.readers.rasa.nlu_yaml import looks_like_yaml, read_yaml
from dietlite.data.readers.tables.delimited import find_header, read_delimited
from dietlite.data.readers.tables.workbook import read_workbook
from dietlite.errors import DataError

EXPECTED = (
    "Expected Rasa's .yml, .md or .json; .jsonl; .csv, .tsv or .xlsx; .conll; seq.in; or a folder with such files."
)


class Format(NamedTuple):
    read: Callable[[Path, Collector], None]
    recognises: Callable[[str], bool] | None = None  # where a project has other files with the same ending


def _is_table(text: str) -> bool:
    found = find_header(text, {})
    return found is not None and len(found[0].columns) > 1


def _read_json_lines(path: Path, collector: Collector) -> None:
    (read_json if preview(path).lstrip().startswith("[") else read_jsonl)(path, collector)


def _read_text(path: Path, collector: Collector) -> None:
    """Excel's "Unicode text" is a table, and MEDIA's files are columns."""
    (read_delimited if _is_table(preview(path)) else read_conll)(path, collector)


_FORMATS = {
    **dict.fromkeys([".yml", ".yaml"], Format(read_yaml, looks_like_yaml)),
    **dict.fromkeys([".jsonl", ".ndjson"], Format(_read_json_lines)),
    **dict.fromkeys([".csv", ".tsv", ".tab"], Format(read_delimited)),
    **dict.fromkeys([".xlsx", ".xlsm"], Format(read_workbook)),
    **dict.fromkeys([".conll", ".iob", ".iob2", ".bio"], Format(read_conll)),
    ".md": Format(read_markdown, looks_like_markdown),
    ".json": Format(read_json, looks_like_json),
    ".xml": Format(read_media, looks_like_media),
    ".txt": Format(_read_text, lambda text: looks_like_conll(text) or _is_table(text)),
}


def format_of(path: Path) -> Format | None:
    return Format(read_seq) if path.name in SEQ_FILES else _FORMATS.get(path.suffix.lower())


def read_file(path: Path, collector: Collector) -> None:
    with collector.file(path):
        if not (known := format_of(path)):
            raise DataError(f"it is not in a known format. {EXPECTED}")
        known.read(path, collector)
